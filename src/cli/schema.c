/* kvit schema: a JSON Schema for integrators. */
#include <stdlib.h>

#include "api/schemas.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/usage.h"

int schema_main(int argc, char **argv)
{
    const char *name = NULL;
    struct buffer schema = {0};

    usage_parse(&(struct usage){.synopsis = "schema command|event",
                                .summary = "Prints the JSON Schema of the commands that kvit "
                                           "takes, or of the events that it sends.",
                                .example = "kvit schema command > command.schema.json",
                                .operand = &name},
                argc, argv);
    if (!schemas_write(&schema, name))
        usage_fail(argv[0], "name a schema: command or event");
    print_raw(buffer_bytes(&schema));
    buffer_clear(&schema);
    return EXIT_SUCCESS;
}
