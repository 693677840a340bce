/* kvit pool: renames or retires a pool that has a history, while no server runs. */
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/config.h"
#include "cli/offline.h"
#include "cli/print.h"
#include "store/pool_names.h"

static int rename_pool(const struct pool_change *change)
{
    struct error error;

    if (!pool_names_rename(change, &error))
        return print_failure("cannot rename pool \"%s\": %s", change->name, error.text);
    print_line("Pool \"%s\" is now \"%s\", and its receipts keep their ids.", change->name,
               change->new_name);
    print_line("Use the new name in the configuration and in the shops, and make a new backup.");
    return EXIT_SUCCESS;
}

static int retire_pool(const struct pool_change *change)
{
    struct error error;

    if (!pool_names_retire(change, &error))
        return print_failure("cannot retire pool \"%s\": %s", change->name, error.text);
    print_line("Pool \"%s\" is retired, and may be taken out of the configuration. Its receipts "
               "stay in the store.",
               change->name);
    return EXIT_SUCCESS;
}

int pool_main(int argc, char **argv)
{
    const char *words[3] = {0};
    struct offline offline;

    offline_init(&offline);
    usage_parse(&(struct usage){"pool rename OLD NEW | retire NAME [OPTIONS]",
                                "Renames a pool, or lets the configuration drop one. Stop the "
                                "server first.\nEither way the pool keeps its receipts, and knows "
                                "a repeat of any of them.",
                                "kvit pool rename main retail --config kvit.conf", offline.flags,
                                .operand = words, .more_operands = COUNT_OF(words) - 1},
                argc, argv);

    bool renames = text_equal(words[0], "rename") && words[2] != NULL;
    if (!renames && !(text_equal(words[0], "retire") && words[1] != NULL && words[2] == NULL))
        usage_fail(argv[0], "say `rename OLD NEW` or `retire NAME`");
    if (renames && !config_is_name(words[2]))
        usage_fail(argv[0], "a pool's name starts with a Latin letter or a digit, and goes on with "
                            "those and . _ -");

    struct pool_change change = {offline_store(&offline, argv[0]), words[1], words[2],
                                 offline_now_ms()};
    int status = change.location == NULL ? EXIT_FAILURE
                 : renames               ? rename_pool(&change)
                                         : retire_pool(&change);
    offline_clear(&offline);
    return status;
}
