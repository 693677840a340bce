/* kvit check: validates a configuration and, if asked, calls every slot in it. */
#include <stdio.h>
#include <stdlib.h>

#include "base/map.h"
#include "base/memory.h"
#include "cli/check_brokers.h"
#include "cli/commands.h"
#include "cli/config.h"
#include "cli/print.h"
#include "cli/table.h"
#include "cli/usage.h"

struct survey {
    struct loop *loop;
    size_t waiting;
};

struct probe {
    struct survey *survey;
    const struct slot_settings *slot;
    struct link *link;
    bool has_answer;
    struct drive_status status;
    struct error failure;
};

static void on_reply(void *context, const struct reply *reply)
{
    struct probe *probe = context;

    probe->has_answer = reply->outcome == OUTCOME_DONE;
    if (probe->has_answer)
        probe->status = *reply->status;
    else
        TEXT_COPY(probe->failure.text, reply->fault.text);
    if (--probe->survey->waiting == 0)
        loop_stop(probe->survey->loop);
}

static void ask_all(struct probe *probes, const struct fleet *fleet)
{
    struct survey survey = {loop_new()};

    for (size_t i = 0; i < fleet->slot_count; i++) {
        const struct slot_settings *slot = &fleet->slots[i];
        struct probe *probe = &probes[i];
        struct link_options options = {slot->device, slot->unit, slot->cashier, on_reply, probe};

        *probe = (struct probe){&survey, slot};
        probe->link = slot->device->driver->open(survey.loop, &options, &probe->failure);
        if (probe->link != NULL) {
            survey.waiting++;
            slot->device->driver->status(probe->link);
        }
    }
    if (survey.waiting > 0)
        loop_run(survey.loop);
    for (size_t i = 0; i < fleet->slot_count; i++)
        if (probes[i].link != NULL)
            probes[i].slot->device->driver->close(probes[i].link);
    loop_free(survey.loop);
}

/* Returns whether the slot is fit for its pool. */
static bool add_row(struct table *table, const struct probe *probe, struct map *serials)
{
    static const char *const shifts[] = {
        [SHIFT_CLOSED] = "closed", [SHIFT_OPEN] = "open", [SHIFT_EXPIRED] = "expired"};
    const struct drive_status *status = &probe->status;
    struct buffer remarks = {0};

    table_add(table, probe->slot->name);
    table_add(table, probe->slot->pool);
    table_add(table, status->serial);
    table_add(table, status->inn);
    if (probe->has_answer) {
        const struct slot_settings *twin = map_add(serials, status->serial, probe->slot);

        table_add(table, drive_format_name(status->format));
        table_format(table, "%u", (unsigned)status->last_number);
        table_add(table, shifts[status->shift]);
        if (!text_equal(status->inn, probe->slot->inn))
            buffer_format(&remarks, "the pool's INN is %s", probe->slot->inn);
        else if (twin != NULL)
            buffer_format(&remarks, "%s is the same drive; list it once", twin->name);
    } else {
        for (int i = 0; i < 3; i++)
            table_add(table, NULL);
        buffer_add_text(&remarks, probe->failure.text);
    }

    bool is_fit = probe->has_answer && remarks.size == 0;
    for (unsigned warning = 1; warning <= WARNING_CRITICAL; warning <<= 1)
        if (status->warnings & warning)
            buffer_format(&remarks, "; warning: %s",
                          drive_warning_name((enum drive_warning)warning));
    table_format(table, "%s%s", is_fit ? "ok" : "FAILED: ", buffer_text(&remarks));
    table_end_row(table);
    buffer_clear(&remarks);
    return is_fit;
}

static int probe_fleet(const struct fleet *fleet)
{
    struct probe *probes = memory_new(fleet->slot_count, sizeof *probes);
    struct map serials = {0};
    struct table table = {0};
    size_t failed = 0;

    (void)fflush(stdout); /* a silent device keeps us for its whole timeout */
    ask_all(probes, fleet);
    table_head(&table, "SLOT", "POOL", "DRIVE", "INN", "FORMAT", "LAST", "SHIFT", "RESULT", NULL);
    for (size_t i = 0; i < fleet->slot_count; i++)
        failed += !add_row(&table, &probes[i], &serials);
    table_print(&table);
    map_clear(&serials, NULL);
    free(probes);
    if (failed > 0)
        return print_failure("%zu of %zu slots failed", failed, fleet->slot_count);
    return EXIT_SUCCESS;
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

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
    print_line("%s is valid: %zu pool%s, %zu slot%s, %zu account%s", path, pools, plural(pools),
               slots, plural(slots), accounts, plural(accounts));

    int status = probe == NULL ? EXIT_SUCCESS : probe_fleet(&config->fleet);
    if (probe != NULL && check_brokers(config) != EXIT_SUCCESS)
        status = EXIT_FAILURE;
    config_free(config);
    return status;
}
