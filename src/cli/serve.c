/* kvit serve: a node, and the signals that reload and stop it. */
#include <signal.h>
#include <stdlib.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/node.h"
#include "cli/usage.h"

struct serving {
    const char *path;
    struct node *node;
};

static void on_hang_up(void *context)
{
    struct serving *serving = context;
    struct error error;
    struct config *config = config_load(serving->path, &error);

    if (config != NULL && node_reload(serving->node, config, &error)) {
        log_configure(config->log);
        log_info("reloaded %s", serving->path);
    } else {
        log_error("not reloaded, the old configuration stays in force: %s", error.text);
    }
}

static void on_stop(void *context)
{
    node_stop(((struct serving *)context)->node);
}

static int serve(const char *path)
{
    struct serving serving = {path, NULL};
    struct loop *loop = loop_new();
    struct watch *signals[] = {watch_signal(loop, SIGHUP, on_hang_up, &serving),
                               watch_signal(loop, SIGTERM, on_stop, &serving),
                               watch_signal(loop, SIGINT, on_stop, &serving)};
    struct error error;
    struct config *config = config_load(path, &error);

    if (config != NULL) {
        log_configure(config->log);
        serving.node = node_new(loop, config, &error);
    }
    bool has_started = config != NULL && serving.node != NULL;
    if (has_started) {
        log_info("kvit %s listens on %s with %zu slots", KVIT_VERSION, config->listen,
                 config->fleet.slot_count);
        loop_run(loop);
    } else {
        log_error("%s", error.text);
    }
    node_free(serving.node);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        watch_free(signals[i]);
    loop_free(loop);
    return has_started ? EXIT_SUCCESS : EXIT_FAILURE;
}

int serve_main(int argc, char **argv)
{
    const char *path = "kvit.conf";
    const struct flag flags[] = {{"config", "FILE", &path, "the configuration (default kvit.conf)"},
                                 {0}};

    usage_parse(&(struct usage){.synopsis = "serve [--config FILE]",
                                .summary = "Runs the server. SIGHUP reloads the file, and a bad "
                                           "one leaves the old one in force.\n"
                                           "SIGTERM and SIGINT stop claiming receipts, wait for "
                                           "the open attempts and exit with 0.",
                                .example = "kvit serve --config /etc/kvit/kvit.conf",
                                .flags = flags},
                argc, argv);
    return serve(path);
}
