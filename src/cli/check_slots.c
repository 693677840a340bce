#include "cli/check_slots.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/decimal.h"
#include "base/map.h"
#include "base/memory.h"
#include "cli/print.h"
#include "cli/progress.h"
#include "cli/table.h"
#include "wire/fields.h"

enum {
    DOCUMENTS_MAX = 20,  /* how far back the last receipt is looked for */
    CLOCK_SLACK_S = 300, /* a drive refuses a gap of more than this */
};

enum readback { READBACK_UNTRIED, READBACK_NO_RECEIPT, READBACK_FULL, READBACK_SHORT };

struct survey {
    struct loop *loop;
    size_t waiting, count;
};

struct probe {
    struct survey *survey;
    const struct slot_settings *slot;
    struct link *link;
    struct error failure; /* empty for none */

    bool has_status, has_sound_settings;
    struct drive_status status;
    int64_t clock_ahead_s;
    struct buffer details; /* lines */
    uint32_t reading;
    enum readback readback;
};

static const struct choice *tax_systems(void)
{
    return fields_find(fields_of_company, "sno")->choices;
}

static void note_status(struct probe *probe, const struct drive_status *status)
{
    struct buffer *details = &probe->details;

    probe->has_status = true;
    probe->status = *status;
    probe->clock_ahead_s = status->clock_s - loop_wall_ms(probe->survey->loop) / SECOND_MS;
    probe->reading = status->last_number + 1;
    buffer_add_text(details, "link: ");
    probe->has_sound_settings = probe->slot->device->driver->describe(probe->link, details);
    buffer_add_text(details, status->tax_systems == 0 ? "tax systems: not told" : "tax systems:");
    for (const struct choice *system = tax_systems(); system->name != NULL; system++)
        if (status->tax_systems & system->number)
            buffer_format(details, " %s", system->name);
}

/* Returns whether there is more to read. */
static bool take_reply(struct probe *probe, const struct reply *reply)
{
    const struct document *document = reply->document;

    if (reply->outcome != OUTCOME_DONE)
        return FAIL(&probe->failure, "%s%s", probe->has_status ? "cannot read the archive: " : "",
                    reply->fault.text);
    if (!probe->has_status)
        note_status(probe, reply->status);
    if (document != NULL &&
        (document->kind == DOCUMENT_RECEIPT || document->kind == DOCUMENT_CORRECTION))
        probe->readback = document->is_short ? READBACK_SHORT : READBACK_FULL;
    else if (probe->reading <= 1 || probe->status.last_number + 1 - probe->reading == DOCUMENTS_MAX)
        probe->readback = READBACK_NO_RECEIPT;
    return probe->readback == READBACK_UNTRIED;
}

static void show_progress(const struct survey *survey)
{
    progress_show("probed: %zu of %zu slots", survey->count - survey->waiting, survey->count);
}

static void on_reply(void *context, const struct reply *reply)
{
    struct probe *probe = context;

    if (take_reply(probe, reply))
        probe->slot->device->driver->read(probe->link, --probe->reading);
    else if (--probe->survey->waiting == 0)
        loop_stop(probe->survey->loop);
    show_progress(probe->survey);
}

static void ask_all(struct probe *probes, const struct fleet *fleet)
{
    struct survey survey = {loop_new(), .count = fleet->slot_count};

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
    show_progress(&survey);
    if (survey.waiting > 0)
        loop_run(survey.loop);
    progress_clear();
    for (size_t i = 0; i < fleet->slot_count; i++)
        if (probes[i].link != NULL)
            probes[i].slot->device->driver->close(probes[i].link);
    loop_free(survey.loop);
}

static bool lacks_tax_system(const struct drive_status *status, const char *name)
{
    for (const struct choice *system = tax_systems(); system->name != NULL; system++)
        if (text_equal(system->name, name))
            return status->tax_systems != 0 && (status->tax_systems & system->number) == 0;
    return false;
}

/* Whether the slot, which has answered, is fit for its pool. */
static bool judge(struct probe *probe, const struct pool *pool, struct map *serials)
{
    const struct slot_settings *twin = map_add(serials, probe->status.serial, probe->slot);

    if (!text_equal(probe->status.inn, probe->slot->inn))
        return FAIL(&probe->failure, "the pool's INN is %s", probe->slot->inn);
    if (twin != NULL)
        return FAIL(&probe->failure, "%s is the same drive; list it once", twin->name);
    if (lacks_tax_system(&probe->status, pool->seller.sno))
        return FAIL(&probe->failure, "the pool's sno, %s, is not registered", pool->seller.sno);
    if (!probe->has_sound_settings)
        return FAIL(&probe->failure, "a setting of the register must be changed; see below");
    return probe->failure.text[0] == '\0';
}

static void add_warnings(struct buffer *out, const struct probe *probe)
{
    for (unsigned warning = 1; warning <= WARNING_CRITICAL; warning <<= 1)
        if (probe->status.warnings & warning)
            buffer_format(out, "; warning: %s", drive_warning_name((enum drive_warning)warning));
    if (probe->status.clock_s != 0 && llabs(probe->clock_ahead_s) > CLOCK_SLACK_S)
        buffer_add_text(out, "; warning: the clock is wrong");
    if (probe->readback == READBACK_SHORT)
        buffer_add_text(out, "; warning: without tags, a lost reply needs a person");
}

static void add_row(struct table *table, const struct probe *probe, bool is_fit)
{
    static const char *const shifts[] = {
        [SHIFT_CLOSED] = "closed", [SHIFT_OPEN] = "open", [SHIFT_EXPIRED] = "expired"};
    static const char *const readbacks[] = {[READBACK_NO_RECEIPT] = "no receipt",
                                            [READBACK_FULL] = "read back",
                                            [READBACK_SHORT] = "not kept"};
    const struct drive_status *status = &probe->status;
    struct buffer warnings = {0};

    table_add(table, probe->slot->name);
    table_add(table, probe->slot->pool);
    table_add(table, status->serial);
    table_add(table, status->inn);
    table_add(table, probe->has_status ? drive_format_name(status->format) : NULL);
    table_add(table, probe->has_status ? decimal_format(status->last_number, 0).text : NULL);
    table_add(table, probe->has_status ? shifts[status->shift] : NULL);
    if (status->clock_s != 0)
        table_format(table, "%+lld s", (long long)probe->clock_ahead_s);
    else
        table_add(table, NULL);
    table_add(table, readbacks[probe->readback]);
    add_warnings(&warnings, probe);
    table_format(table, "%s%s%s", is_fit ? "ok" : "FAILED: ", probe->failure.text,
                 buffer_text(&warnings));
    table_end_row(table);
    buffer_clear(&warnings);
}

/* Once for each run of slots that are alike. */
static void print_details(struct probe *probes, size_t count)
{
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        struct bytes details = buffer_bytes(&probes[first].details);

        while (last + 1 < count && bytes_equal(details, buffer_bytes(&probes[last + 1].details)))
            last++;
        if (details.size == 0)
            continue;
        (void)putchar('\n');
        print_line("%s%s%s:", probes[first].slot->name, last > first ? " to " : "",
                   last > first ? probes[last].slot->name : "");
        for (const char *line = buffer_text(&probes[first].details); line != NULL;) {
            size_t length = strcspn(line, "\n");

            print_line("  %.*s", (int)length, line);
            line = line[length] == '\n' ? line + length + 1 : NULL;
        }
    }
}

int check_slots(const struct config *config)
{
    size_t count = config->fleet.slot_count, failed = 0;
    struct probe *probes = memory_new(count, sizeof *probes);
    const struct pool *pool = config->directory.pools;
    struct map serials = {0};
    struct table table = {0};

    (void)fflush(stdout); /* a silent device keeps us for its whole timeout */
    ask_all(probes, &config->fleet);
    table_head(&table, "SLOT", "POOL", "DRIVE", "INN", "FORMAT", "LAST", "SHIFT", "CLOCK", "TAGS",
               "RESULT", NULL);
    for (struct probe *probe = probes; probe < probes + count; probe++) {
        while (!text_equal(pool->name, probe->slot->pool))
            pool++; /* slots are in the order of their pools */

        bool is_fit = probe->has_status && judge(probe, pool, &serials);
        add_row(&table, probe, is_fit);
        failed += !is_fit;
    }
    table_print(&table);
    print_details(probes, count);
    map_clear(&serials, NULL);
    for (size_t i = 0; i < count; i++)
        buffer_clear(&probes[i].details);
    free(probes);
    return failed > 0 ? print_failure("%zu of %zu slots failed", failed, count) : EXIT_SUCCESS;
}
