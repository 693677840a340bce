/* Finding a slot's ledger. Writing in it is in entries.c. */
#include "store/ledgers.h"

#include "base/map.h"
#include "store/drives.h"
#include "store/pools.h"
#include "store/slots.h"

static void take_ledger(struct db_row row, struct ledger *ledger)
{
    struct attempt *attempt = &ledger->attempt;

    ledger->drive = db_take_integer(&row);
    ledger->version = db_take_integer(&row);
    TEXT_COPY(ledger->serial, db_take_text(&row));
    ledger->first_number = (uint32_t)db_take_integer(&row);
    ledger->last_number = (uint32_t)db_take_integer(&row);
    ledger->last_sign = (uint32_t)db_take_integer(&row);
    ledger->is_unread = db_take_integer(&row) != 0;
    ledger->block = (enum reason)db_take_integer(&row);
    ledger->ruling.seen_number = (uint32_t)db_take_integer(&row);
    ledger->ruling.document = (uint32_t)db_take_integer(&row);
    attempt->receipt = db_take_integer(&row);
    db_take_fixed(&row, attempt->key.bytes, sizeof attempt->key.bytes);
    attempt->endpoint = db_take_text(&row);
    attempt->sent_ms = db_take_integer(&row);
    TEXT_COPY(attempt->other_serial, db_take_text(&row));
    db_take_fixed(&row, attempt->receipt_id.bytes, sizeof attempt->receipt_id.bytes);
    attempt->in_review = db_take_integer(&row) == STATE_REVIEW;
    attempt->is_pinned = db_take_text(&row) != NULL;
    attempt->refused_by = db_take_integer(&row);
    attempt->tags = db_take(&row)->bytes;
}

/* A job on its way. All those of a commit go through each stage together. */
struct search {
    struct ledger_job *job;
    struct db_result mode, abandoned, drive;
    struct db_result held, returned; /* to attach */
};

static void ask_for_ledger(struct commit *commit, struct search *search)
{
    const struct ledger_job *job = search->job;

    DB_RUN(commit->db, &search->mode, "SELECT mode, epoch FROM slots WHERE name = $1",
           db_text(job->slot));
    DB_RUN(commit->db, &search->abandoned, "SELECT attempt_key FROM abandoned WHERE endpoint = $1",
           db_text(job->endpoint));
    DB_RUN(commit->db, &search->drive,
           "SELECT d.id, d.version, d.serial, d.first_number, d.last_number, d.last_sign,"
           " d.is_unread, d.block, d.ruling_seen_number, d.ruling_document,"
           " d.attempt_receipt, d.attempt_key, d.attempt_endpoint, d.attempt_ms,"
           " d.attempt_other_serial, r.id, r.state, r.pinned_slot, r.refused_by, b.tags"
           " FROM drives d"
           " LEFT JOIN receipts r ON r.sequence = d.attempt_receipt"
           " LEFT JOIN bodies b ON b.receipt = d.attempt_receipt WHERE d.slot = $1",
           db_text(job->slot));
}

static void take_answers(const struct search *search)
{
    struct ledger_job *job = search->job;
    struct ledger *ledger = &job->ledger;

    job->is_lost = db_rows(&search->mode) == 1 && search->mode.values[1].integer != job->epoch;
    job->is_stale = job->is_lost;
    *ledger = (struct ledger){.mode = (enum mode)db_first_integer(&search->mode)};
    if (db_rows(&search->drive) == 1) {
        take_ledger(db_row(&search->drive, 0), ledger);
    } else if (db_rows(&search->abandoned) == 1) {
        struct db_row row = db_row(&search->abandoned, 0);

        ledger->has_abandoned = true;
        db_take_fixed(&row, ledger->attempt.key.bytes, sizeof ledger->attempt.key.bytes);
    }
}

static void load(struct commit *commit, struct search *searches, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ask_for_ledger(commit, &searches[i]);
    db_sync(commit->db);
    for (size_t i = 0; i < count; i++)
        take_answers(&searches[i]);
}

static struct search *begin_searches(struct commit *commit, struct job **jobs, size_t count)
{
    struct search *searches = arena_new(&commit->arena, count, sizeof *searches);

    for (size_t i = 0; i < count; i++)
        searches[i].job = CONTAINER_OF(jobs[i], struct ledger_job, job);
    return searches;
}

static void load_all(struct commit *commit, struct job **jobs, size_t count)
{
    load(commit, begin_searches(commit, jobs, count), count);
}

/* An abandoned attempt may have run on this drive, and in a held pool so may forgotten ones. */
static void enter_drive(struct commit *commit, const struct ledger_job *job, bool is_held)
{
    const struct drive_status *status = job->status;
    bool is_unread = job->ledger.has_abandoned || is_held;

    DB_RUN(commit->db, NULL,
           "INSERT INTO drives (serial, inn, first_number, last_number, is_unread, pace_number,"
           " pace_ms) VALUES ($1, $2, $3, $3, $4, $5, $6) ON CONFLICT (serial) DO NOTHING",
           db_text(status->serial), db_text(status->inn),
           db_integer(is_unread ? 0 : status->last_number), db_integer(is_unread),
           db_integer(status->last_number), db_integer(job->job.now_ms));
}

/* The new version makes stale whatever the drive's former slot may still try to write. */
static void seat_drive(struct commit *commit, const struct ledger_job *job)
{
    DB_RUN(commit->db, NULL,
           "UPDATE drives SET slot = $2, last_slot = $2, version = version + 1, attached_ms = $3,"
           " retired_ms = NULL, written_off_ms = NULL, is_unread = is_unread | $4"
           " WHERE serial = $1 AND attempt_receipt IS NULL"
           " AND NOT EXISTS (SELECT 1 FROM slots WHERE name = drives.slot)",
           db_text(job->status->serial), db_text(job->slot), db_integer(job->job.now_ms),
           db_integer(job->ledger.has_abandoned));
}

static void take_drives(struct commit *commit, const struct search *searches, size_t count)
{
    struct map pools = {0};

    for (size_t i = 0; i < count; i++)
        enter_drive(commit, searches[i].job, db_first_integer(&searches[i].held) != 0);
    for (size_t i = 0; i < count; i++)
        seat_drive(commit, searches[i].job);
    for (size_t i = 0; i < count; i++) {
        const struct ledger_job *job = searches[i].job;

        drives_note_status(commit, job->slot, job->status, job->job.now_ms);
    }
    for (size_t i = 0; i < count; i++)
        if (map_add(&pools, searches[i].job->pool, searches[i].job) == NULL)
            pools_learn_formats(commit, searches[i].job->pool);
    map_clear(&pools, NULL);
}

/* What a slot saw while it was vacant may be the old drive, which has been taken out since. */
static bool may_take_drive(const struct search *search)
{
    const struct ledger_job *job = search->job;

    return !job->is_lost && job->ledger.drive == 0 &&
           job->ledger.has_abandoned == job->seen->has_abandoned &&
           (job->ledger.mode == MODE_VACANT) == (job->seen->mode == MODE_VACANT) &&
           (job->ledger.mode != MODE_VACANT || db_rows(&search->returned) > 0);
}

static void finish_attaching(struct commit *commit, struct ledger_job *job)
{
    job->is_stale = job->ledger.drive == 0;
    if (job->is_stale)
        return;
    DB_RUN(commit->db, NULL, "DELETE FROM abandoned WHERE endpoint = $1", db_text(job->endpoint));
    if (job->ledger.mode == MODE_VACANT) {
        job->ledger.mode = MODE_PAUSED;
        slots_set_mode(commit, job->slot, MODE_PAUSED, job->job.now_ms);
    }
}

static void attach_all(struct commit *commit, struct job **jobs, size_t count)
{
    struct search *searches = begin_searches(commit, jobs, count);
    size_t takers = 0;

    for (size_t i = 0; i < count; i++) {
        const struct ledger_job *job = searches[i].job;

        pools_ask_held(commit, &searches[i].held, job->pool);
        DB_RUN(commit->db, &searches[i].returned,
               "SELECT 1 FROM drives WHERE serial = $1 AND written_off_ms > 0"
               " AND last_number <= $2",
               db_text(job->status->serial), db_integer(job->status->last_number));
    }
    load(commit, searches, count);
    for (size_t i = 0; i < count; i++)
        if (may_take_drive(&searches[i]))
            searches[takers++] = searches[i];
    take_drives(commit, searches, takers);
    load(commit, searches, takers);
    for (size_t i = 0; i < takers; i++)
        finish_attaching(commit, searches[i].job);
}

void store_load_ledger(struct store *store, struct ledger_job *job)
{
    static const struct job_kind kind = {.rank = RANK_LOAD, .run_all = load_all};

    store_submit(store, &job->job, &kind);
}

void store_attach_drive(struct store *store, struct ledger_job *job)
{
    static const struct job_kind kind = {.rank = RANK_ATTACH, .run_all = attach_all};

    store_submit(store, &job->job, &kind);
}
