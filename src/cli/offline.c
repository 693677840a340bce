#include "cli/offline.h"

#include "cli/config.h"
#include "cli/print.h"

void offline_init(struct offline *offline)
{
    *offline = (struct offline){
        .flags = {{"config", "FILE", &offline->config,
                   "take the store from this file (default: " CONFIG_PATH_DEFAULT ")"},
                  {"store", "LOCATION", &offline->store, "or name it: a path or a URL"}}};
}

const char *offline_store(struct offline *offline, const char *command)
{
    struct error error;

    if (offline->store != NULL && offline->config != NULL)
        usage_fail(command, "give --config or --store, not both");
    if (offline->store != NULL)
        return offline->store;

    struct config *config =
        config_load(offline->config != NULL ? offline->config : CONFIG_PATH_DEFAULT, &error);
    if (config == NULL) {
        (void)print_failure("%s", error.text);
        return NULL;
    }

    const char *store = arena_copy_text(&offline->arena, config->store);
    config_free(config);
    return store;
}

int64_t offline_now_ms(void)
{
    struct loop *loop = loop_new();
    int64_t now_ms = loop_wall_ms(loop);

    loop_free(loop);
    return now_ms;
}

void offline_clear(struct offline *offline)
{
    arena_clear(&offline->arena);
}
