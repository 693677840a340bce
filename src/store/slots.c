#include "store/slots.h"

#include "store/drives.h"
#include "store/events.h"
#include "store/pools.h"
#include "store/roster.h"

#define FROM_SLOTS " FROM slots s LEFT JOIN drives d ON d.slot = s.name"

/* The ledger is always current, while a slot's own report may be a commit behind. */
#define HEALTH_COLUMNS "s.mode, s.health, s.reason, d.block, d.attempt_receipt"

#define SELECT_SLOT                                                                                \
    "SELECT s.position, " HEALTH_COLUMNS ", s.name, s.pool, s.device, s.holder, s.detail,"         \
    " s.troubled_ms, " DRIVE_COLUMNS FROM_SLOTS

static enum health shown(enum health health, enum mode mode)
{
    return health == HEALTH_BLOCKED || mode == MODE_WORKING ? health : health_in_mode(mode);
}

static void take_health(struct db_row *row, struct slot_record *slot)
{
    slot->mode = (enum mode)db_take_integer(row);
    slot->health = (enum health)db_take_integer(row);
    slot->reason = (enum reason)db_take_integer(row);

    enum reason block = (enum reason)db_take_integer(row);
    bool has_attempt = db_take_integer(row) != 0;
    if (block != REASON_NONE) {
        slot->health = HEALTH_BLOCKED;
        slot->reason = block;
    } else if (!has_attempt) {
        slot->health = shown(slot->health, slot->mode);
    } else if (slot->health == HEALTH_READY) {
        slot->health = HEALTH_BUSY;
    }
}

/* A report, and the slot as it was before. */
struct change_of_health {
    const struct report_job *report;
    enum mode mode;
    enum health health;
    enum reason reason;
    bool was_troubled;
    int64_t format;
};

static bool is_trouble(const struct condition *condition)
{
    return condition->reason != REASON_NONE && !reason_is_block(condition->reason);
}

/* Leaves out the reports of former holders. */
static size_t read_changes(struct commit *commit, struct job **jobs, size_t count,
                           struct change_of_health *changes)
{
    struct db_result *results = arena_new(&commit->arena, count, sizeof *results);
    struct change_of_health *change = changes;

    for (size_t i = 0; i < count; i++) {
        const struct report_job *report = CONTAINER_OF(jobs[i], struct report_job, job);

        DB_RUN(commit->db, &results[i],
               "SELECT s.mode, s.health, s.reason, s.troubled_ms, d.format" FROM_SLOTS
               " WHERE s.name = $1 AND s.epoch = $2",
               db_text(report->slot), db_integer(report->epoch));
    }
    db_sync(commit->db);
    for (size_t i = 0; i < count; i++) {
        if (db_rows(&results[i]) == 0)
            continue;
        struct db_row row = db_row(&results[i], 0);

        change->report = CONTAINER_OF(jobs[i], struct report_job, job);
        change->mode = (enum mode)db_take_integer(&row);
        change->health = (enum health)db_take_integer(&row);
        change->reason = (enum reason)db_take_integer(&row);
        change->was_troubled = db_take_integer(&row) != 0;
        change->format = db_take_integer(&row);
        change++;
    }
    return (size_t)(change - changes);
}

static void announce(struct commit *commit, const struct change_of_health *changes, size_t count)
{
    struct event_row *events = arena_new(&commit->arena, count, sizeof *events);
    size_t event_count = 0;

    for (const struct change_of_health *change = changes; change < changes + count; change++) {
        const struct condition *condition = &change->report->condition;
        enum health health = shown(condition->health, change->mode);

        if (change->reason != condition->reason || shown(change->health, change->mode) != health)
            events[event_count++] = (struct event_row){.kind = EVENT_SLOT,
                                                       .at_ms = change->report->job.now_ms,
                                                       .slot = change->report->slot,
                                                       .state = health,
                                                       .reason = condition->reason,
                                                       .detail = condition->fault.text};
    }
    events_add_for_slots(commit, events, event_count);
}

static void write_report(struct commit *commit, const struct report_job *report)
{
    const struct condition *condition = &report->condition;

    DB_RUN(commit->db, NULL,
           "UPDATE slots SET health = $2, reason = $3, detail = $4,"
           " troubled_ms = CASE WHEN $5 = 1 THEN coalesce(troubled_ms, $6) END WHERE name = $1",
           db_text(report->slot), db_integer(condition->health), db_integer(condition->reason),
           db_text(condition->fault.text), db_integer(is_trouble(condition)),
           db_integer(report->job.now_ms));
    if (report->checked_ms != 0)
        drives_note_status(commit, report->slot, &report->status, report->checked_ms);
}

static void follow_up(struct commit *commit, const struct change_of_health *change)
{
    const struct report_job *report = change->report;

    if (change->was_troubled && !is_trouble(&report->condition)) {
        roster_forgive(commit, report->slot);
        commit_notify(commit, (struct notice){.kind = NOTICE_WATCH});
    }
    if (report->checked_ms != 0 && change->format != 0 && change->format != report->status.format)
        pools_learn_formats(commit, report->pool);
}

void slots_report(struct commit *commit, struct job **reports, size_t report_count)
{
    struct change_of_health *changes = arena_new(&commit->arena, report_count, sizeof *changes);
    size_t count = read_changes(commit, reports, report_count, changes);

    announce(commit, changes, count);
    for (size_t i = 0; i < count; i++)
        write_report(commit, changes[i].report);
    for (size_t i = 0; i < count; i++)
        follow_up(commit, &changes[i]);
}

void store_report_slot(struct store *store, struct report_job *job)
{
    static const struct job_kind kind = {.rank = RANK_REPORT, .run_all = slots_report};

    store_submit(store, &job->job, &kind);
}

void slots_set_mode(struct commit *commit, const char *slot, enum mode mode, int64_t now_ms)
{
    struct db_result result;

    /* What a vacant slot has reported is not true of the drive that it will take. */
    DB_RUN(commit->db, NULL,
           "UPDATE slots SET mode = $2, troubled_ms = CASE WHEN troubled_ms > 0 THEN $3 END,"
           " health = CASE WHEN mode = $4 AND reason = 0 THEN $5 ELSE health END,"
           " detail = CASE WHEN mode = $4 AND reason = 0 THEN NULL ELSE detail END WHERE name = $1",
           db_text(slot), db_integer(mode), db_integer(now_ms), db_integer(MODE_VACANT),
           db_integer(HEALTH_STARTING));
    DB_ASK(commit->db, &result, "SELECT health, reason, detail FROM slots WHERE name = $1",
           db_text(slot));
    if (db_rows(&result) == 0)
        return;

    struct db_row row = db_row(&result, 0);
    struct event_row event = {.kind = EVENT_SLOT, .at_ms = now_ms, .slot = slot};
    event.state = shown((enum health)db_take_integer(&row), mode);
    event.reason = (enum reason)db_take_integer(&row);
    event.detail = db_take_text(&row);
    events_add(commit, &event);
    commit_notify(commit, (struct notice){.kind = NOTICE_SLOT, .slot = slot});
    commit_notify(commit, (struct notice){.kind = NOTICE_WATCH});
}

static const struct slot_record *take_slots(struct commit *commit, const struct db_result *result,
                                            size_t count)
{
    struct slot_record *slots = arena_new(&commit->arena, count, sizeof *slots);

    for (size_t i = 0; i < count; i++) {
        struct db_row row = db_row(result, i);

        slots[i].position = db_take_integer(&row);
        take_health(&row, &slots[i]);
        slots[i].name = db_take_text(&row);
        slots[i].pool = db_take_text(&row);
        slots[i].device = db_take_text(&row);
        slots[i].node = db_take_text(&row);
        slots[i].detail = db_take_text(&row);
        slots[i].troubled_ms = db_take_integer(&row);
        drives_take(&row, &slots[i].drive);
    }
    return slots;
}

const struct slot_record *slots_read(struct commit *commit, const char *name)
{
    struct db_result result;

    DB_ASK(commit->db, &result, SELECT_SLOT " WHERE s.name = $1", db_text(name));
    return db_rows(&result) == 0 ? NULL : take_slots(commit, &result, 1);
}

size_t slots_read_all(struct commit *commit, const struct slot_record **slots)
{
    struct db_result result;

    db_ask(commit->db, &result, SELECT_SLOT " ORDER BY s.position");
    *slots = take_slots(commit, &result, db_rows(&result));
    return db_rows(&result);
}

static void list(struct commit *commit, struct job *base)
{
    struct slots_query *query = CONTAINER_OF(base, struct slots_query, job);
    struct db_result result;

    DB_ASK(commit->db, &result, SELECT_SLOT " WHERE s.position > $1 ORDER BY s.position LIMIT $2",
           db_integer(query->page.after), db_integer((int64_t)query->page.limit + 1));
    query->count = page_close(&query->page, &result);
    query->slots = take_slots(commit, &result, query->count);
}

void store_list_slots(struct store *store, struct slots_query *query)
{
    static const struct job_kind kind = {.is_query = true, .run = list};

    store_submit(store, &query->job, &kind);
}

static void get(struct commit *commit, struct job *base)
{
    struct slot_query *query = CONTAINER_OF(base, struct slot_query, job);

    query->record = slots_read(commit, query->name);
}

void store_get_slot(struct store *store, struct slot_query *query)
{
    static const struct job_kind kind = {.is_query = true, .run = get};

    store_submit(store, &query->job, &kind);
}

void slots_count(struct commit *commit, const char *pool, const char *slot, unsigned formats,
                 int64_t counts[HEALTH_COUNT])
{
    struct db_result result;

    DB_ASK(commit->db, &result,
           "SELECT " HEALTH_COLUMNS FROM_SLOTS
           " WHERE s.pool = $1 AND (coalesce(d.format, $2) & $2) <> 0"
           " AND s.name = coalesce($3, s.name)",
           db_text(pool), db_integer(formats), db_text(slot));
    memset(counts, 0, HEALTH_COUNT * sizeof counts[0]);
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);
        struct slot_record record;

        take_health(&row, &record);
        counts[record.health]++;
    }
}

static void take_census(struct commit *commit, struct job *base)
{
    struct census_query *query = CONTAINER_OF(base, struct census_query, job);
    int64_t *slots = arena_new(&commit->arena, query->count * HEALTH_COUNT, sizeof *slots);
    bool *are_held = arena_new(&commit->arena, query->count, sizeof *are_held);

    for (size_t i = 0; i < query->count; i++) {
        struct db_result held;

        pools_ask_held(commit, &held, query->pools[i]);
        slots_count(commit, query->pools[i], NULL, FORMAT_ANY, &slots[i * HEALTH_COUNT]);
        are_held[i] = db_first_integer(&held) != 0;
    }
    query->are_held = are_held;
    query->slots = slots;
}

void store_count_slots(struct store *store, struct census_query *query)
{
    static const struct job_kind kind = {.is_query = true, .run = take_census};

    store_submit(store, &query->job, &kind);
}
