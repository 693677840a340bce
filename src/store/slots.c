#include "store/slots.h"

#include "store/events.h"
#include "store/pools.h"

#define FROM_SLOTS " FROM slots s LEFT JOIN drives d ON d.slot = s.name"

/* The ledger is always current, while a slot's own report may be a commit behind. */
#define HEALTH_COLUMNS "s.health, s.reason, d.block, d.attempt_receipt"

static void take_health(struct db_row *row, struct slot_record *slot)
{
    slot->health = (enum health)db_take_integer(row);
    slot->reason = (enum reason)db_take_integer(row);

    enum reason block = (enum reason)db_take_integer(row);
    bool has_attempt = db_take_integer(row) != 0;
    if (block != REASON_NONE) {
        slot->health = HEALTH_BLOCKED;
        slot->reason = block;
    } else if (has_attempt && slot->health == HEALTH_READY) {
        slot->health = HEALTH_BUSY;
    }
}

void slots_note_status(struct commit *commit, const char *slot, const struct drive_status *status,
                       int64_t checked_ms)
{
    DB_RUN(commit->db, NULL,
           "UPDATE drives SET format = $3, registration = $4, ofd_inn = $5, fns_site = $6,"
           " shift_number = $7, warnings = $8, expires_s = $9, checked_ms = $10"
           " WHERE slot = $1 AND serial = $2",
           db_text(slot), db_text(status->serial), db_integer(status->format),
           db_text(status->registration), db_text(status->ofd_inn), db_text(status->fns_site),
           db_integer(status->shift_number), db_integer(status->warnings),
           db_integer(status->expires_s), db_integer(checked_ms));
}

static void report(struct commit *commit, struct job *base)
{
    const struct report_job *job = CONTAINER_OF(base, struct report_job, job);
    const struct condition *condition = &job->condition;
    struct db_result result;

    DB_ASK(commit->db, &result,
           "SELECT s.health, s.reason, d.format" FROM_SLOTS " WHERE s.name = $1",
           db_text(job->slot));
    if (db_rows(&result) == 0)
        return;
    DB_RUN(commit->db, NULL,
           "UPDATE slots SET health = $2, reason = $3, detail = $4 WHERE name = $1",
           db_text(job->slot), db_integer(condition->health), db_integer(condition->reason),
           db_text(condition->fault.text));

    struct db_row row = db_row(&result, 0);
    int64_t health = db_take_integer(&row), reason = db_take_integer(&row);
    if (health != condition->health || reason != condition->reason)
        events_add(commit, &(struct event_row){.kind = EVENT_SLOT,
                                               .at_ms = base->now_ms,
                                               .slot = job->slot,
                                               .state = condition->health,
                                               .reason = condition->reason,
                                               .detail = condition->fault.text});
    if (job->checked_ms == 0)
        return;
    slots_note_status(commit, job->slot, &job->status, job->checked_ms);

    int64_t format = db_take_integer(&row);
    if (format != 0 && format != job->status.format)
        pools_learn_formats(commit, job->pool);
}

void store_report_slot(struct store *store, struct report_job *job)
{
    static const struct job_kind kind = {.run = report};

    store_submit(store, &job->job, &kind);
}

static void take_slot(struct db_row *row, struct slot_record *slot)
{
    slot->position = db_take_integer(row);
    take_health(row, slot);
    slot->name = db_take_text(row);
    slot->pool = db_take_text(row);
    slot->detail = db_take_text(row);
    slot->serial = db_take_text(row);
    slot->last_number = (uint32_t)db_take_integer(row);
    slot->shift_number = (uint32_t)db_take_integer(row);
    slot->format = (enum format)db_take_integer(row);
    slot->warnings = (unsigned)db_take_integer(row);
    slot->expires_s = db_take_integer(row);
    slot->checked_ms = db_take_integer(row);
}

static void list(struct commit *commit, struct job *base)
{
    struct slots_query *query = CONTAINER_OF(base, struct slots_query, job);
    struct db_result result;

    DB_ASK(
        commit->db, &result,
        "SELECT s.position, " HEALTH_COLUMNS ", s.name, s.pool, s.detail, d.serial,"
        " d.last_number, d.shift_number, d.format, d.warnings, d.expires_s, d.checked_ms" FROM_SLOTS
        " WHERE s.position > $1 ORDER BY s.position LIMIT $2",
        db_integer(query->page.after), db_integer((int64_t)query->page.limit + 1));
    query->count = page_close(&query->page, &result);

    struct slot_record *slots = arena_new(&commit->arena, query->count, sizeof *slots);
    for (size_t i = 0; i < query->count; i++) {
        struct db_row row = db_row(&result, i);

        take_slot(&row, &slots[i]);
    }
    query->slots = slots;
}

void store_list_slots(struct store *store, struct slots_query *query)
{
    static const struct job_kind kind = {.is_query = true, .run = list};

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

    for (size_t i = 0; i < query->count; i++)
        slots_count(commit, query->pools[i], NULL, FORMAT_ANY, &slots[i * HEALTH_COUNT]);
    query->slots = slots;
}

void store_count_slots(struct store *store, struct census_query *query)
{
    static const struct job_kind kind = {.is_query = true, .run = take_census};

    store_submit(store, &query->job, &kind);
}
