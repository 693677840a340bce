/* kvit check: validates a configuration and, if asked, calls every slot in it. */
#include <stdlib.h>

#include "cli/check_brokers.h"
#include "cli/check_slots.h"
#include "cli/commands.h"
#include "cli/config.h"
#include "cli/print.h"
#include "cli/usage.h"

int check_main(int argc, char **argv)
{
    const char *path = CONFIG_PATH_DEFAULT, *probe = NULL;
    const struct flag flags[] = {
        {"config", "FILE", &path, "the configuration (default: " CONFIG_PATH_DEFAULT ")"},
        {"probe", NULL, &probe,
         "also ask every slot and broker for its status, which changes nothing"},
        {0},
    };
    struct error error;

    usage_parse(
        &(struct usage){
            "check [OPTIONS]",
            "Validates a configuration. Exits with 1 if it is wrong or, with "
            "--probe, if a slot or\na broker does not answer, or a slot is not its pool's.",
            "kvit check --config kvit.conf --probe", flags},
        argc, argv);

    struct config *config = config_load(path, &error);
    if (config == NULL)
        return print_failure("%s", error.text);

    size_t pools = config->directory.pool_count, slots = config->fleet.slot_count, accounts = 0;
    for (size_t i = 0; i < config->directory.account_count; i++)
        accounts += !config->directory.accounts[i].is_operator;
    print_line("%s is valid: %zu pool%s, %zu slot%s, %zu account%s", path, pools,
               text_plural((int64_t)pools), slots, text_plural((int64_t)slots), accounts,
               text_plural((int64_t)accounts));

    int status = probe == NULL ? EXIT_SUCCESS : check_slots(config);
    if (probe != NULL && check_brokers(config) != EXIT_SUCCESS)
        status = EXIT_FAILURE;
    config_free(config);
    return status;
}
