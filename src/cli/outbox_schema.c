/* kvit outbox-schema: the SQL for a shop's outbox table. */
#include <stdio.h>
#include <stdlib.h>

#include "brokers/outbox.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/usage.h"

int outbox_schema_main(int argc, char **argv)
{
    const char *table = OUTBOX_TABLE_DEFAULT;
    const struct flag flags[] = {
        {"table", "NAME", &table, "the table (default: " OUTBOX_TABLE_DEFAULT ")"}, {0}};
    struct buffer sql = {0};

    usage_parse(&(struct usage){"outbox-schema [--table NAME]",
                                "Prints the SQL that creates an outbox table in a shop's own "
                                "PostgreSQL.",
                                "kvit outbox-schema | psql shop", flags},
                argc, argv);
    if (!outbox_is_table_name(table)) {
        (void)print_failure("--table: " OUTBOX_TABLE_ADVICE);
        return EXIT_USAGE;
    }
    outbox_write_schema(&sql, table);
    (void)fputs(buffer_text(&sql), stdout);
    buffer_clear(&sql);
    return EXIT_SUCCESS;
}
