#include "cli/check_brokers.h"

#include <stdio.h>
#include <stdlib.h>

#include "cli/print.h"
#include "cli/progress.h"
#include "cli/table.h"

struct roll_call {
    struct buffer probes; /* struct broker_probe */
    struct buffer names;  /* const char *, one for each */
};

static void add(struct roll_call *call, const char *name, const struct broker_settings *settings,
                bool publishes)
{
    buffer_add(&call->probes, &(struct broker_probe){settings, publishes},
               sizeof(struct broker_probe));
    buffer_add(&call->names, &name, sizeof name);
}

static void add_row(struct table *table, const char *name, const struct broker_probe *probe)
{
    const char *remark = probe->remark.text;

    table_add(table, name);
    table_add(table, probe->publishes ? "subscription" : "source");
    table_add(table, broker_kind_name(probe->settings->kind));
    table_add(table, probe->settings->target);
    if (probe->is_fit)
        table_format(table, "ok%s%s", remark[0] == '\0' ? "" : "; ", remark);
    else
        table_format(table, "FAILED: %s", remark);
    table_end_row(table);
}

int check_brokers(const struct config *config)
{
    struct roll_call call = {0};
    struct table table = {0};
    size_t failed = 0;

    for (size_t i = 0; i < config->source_count; i++)
        add(&call, config->sources[i].name, &config->sources[i].broker, false);
    for (size_t i = 0; i < config->subscription_count; i++)
        if (config->subscriptions[i].broker.address != NULL)
            add(&call, config->subscriptions[i].name, &config->subscriptions[i].broker, true);

    struct broker_probe *probes = BUFFER_ITEMS(&call.probes, struct broker_probe);
    size_t count = BUFFER_COUNT(&call.probes, struct broker_probe);
    if (count == 0)
        return EXIT_SUCCESS;
    (void)fflush(stdout); /* a silent broker keeps us for its whole timeout */
    progress_show("probing the brokers and outboxes");
    broker_probe_all(probes, count);
    progress_clear();
    table_head(&table, "NAME", "SECTION", "TYPE", "USES", "RESULT", NULL);
    for (size_t i = 0; i < count; i++) {
        add_row(&table, BUFFER_ITEMS(&call.names, const char *)[i], &probes[i]);
        failed += !probes[i].is_fit;
    }
    table_print(&table);
    buffer_clear(&call.names);
    buffer_clear(&call.probes);
    return failed == 0 ? EXIT_SUCCESS : print_failure("%zu of %zu brokers failed", failed, count);
}
