/* Finding a slot's ledger. Writing in it is in entries.c. */
#include "store/ledgers.h"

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

static void load(struct commit *commit, struct job *base)
{
    struct ledger_job *job = CONTAINER_OF(base, struct ledger_job, job);
    struct ledger *ledger = &job->ledger;
    struct db_result mode, abandoned, drive;

    DB_RUN(commit->db, &mode, "SELECT mode, epoch FROM slots WHERE name = $1", db_text(job->slot));
    DB_RUN(commit->db, &abandoned, "SELECT attempt_key FROM abandoned WHERE endpoint = $1",
           db_text(job->endpoint));
    DB_ASK(commit->db, &drive,
           "SELECT d.id, d.version, d.serial, d.first_number, d.last_number, d.last_sign,"
           " d.is_unread, d.block, d.ruling_seen_number, d.ruling_document,"
           " d.attempt_receipt, d.attempt_key, d.attempt_endpoint, d.attempt_ms,"
           " d.attempt_other_serial, r.id, r.state, r.pinned_slot, r.refused_by, b.tags"
           " FROM drives d"
           " LEFT JOIN receipts r ON r.sequence = d.attempt_receipt"
           " LEFT JOIN bodies b ON b.receipt = d.attempt_receipt WHERE d.slot = $1",
           db_text(job->slot));
    job->is_stale = job->is_lost = db_rows(&mode) == 1 && mode.values[1].integer != job->epoch;
    *ledger = (struct ledger){.mode = (enum mode)db_first_integer(&mode)};
    if (db_rows(&drive) == 1) {
        take_ledger(db_row(&drive, 0), ledger);
    } else if (db_rows(&abandoned) == 1) {
        struct db_row row = db_row(&abandoned, 0);

        ledger->has_abandoned = true;
        db_take_fixed(&row, ledger->attempt.key.bytes, sizeof ledger->attempt.key.bytes);
    }
}

/* An abandoned attempt may have run on this drive, and in a held pool so may forgotten ones. */
static void take_drive(struct commit *commit, const struct ledger_job *job, bool is_held)
{
    const struct drive_status *status = job->status;
    bool has_abandoned = job->ledger.has_abandoned, is_unread = has_abandoned || is_held;

    DB_RUN(commit->db, NULL,
           "INSERT INTO drives (serial, inn, first_number, last_number, is_unread, pace_number,"
           " pace_ms) VALUES ($1, $2, $3, $3, $4, $5, $6) ON CONFLICT (serial) DO NOTHING",
           db_text(status->serial), db_text(status->inn),
           db_integer(is_unread ? 0 : status->last_number), db_integer(is_unread),
           db_integer(status->last_number), db_integer(job->job.now_ms));

    /* The new version makes stale whatever the drive's former slot may still try to write. */
    DB_RUN(commit->db, NULL,
           "UPDATE drives SET slot = $2, last_slot = $2, version = version + 1, attached_ms = $3,"
           " retired_ms = NULL, written_off_ms = NULL, is_unread = is_unread | $4"
           " WHERE serial = $1 AND attempt_receipt IS NULL"
           " AND NOT EXISTS (SELECT 1 FROM slots WHERE name = drives.slot)",
           db_text(status->serial), db_text(job->slot), db_integer(job->job.now_ms),
           db_integer(has_abandoned));
    drives_note_status(commit, job->slot, status, job->job.now_ms);
    pools_learn_formats(commit, job->pool);
}

static void attach(struct commit *commit, struct job *base)
{
    struct ledger_job *job = CONTAINER_OF(base, struct ledger_job, job);
    struct ledger *ledger = &job->ledger;
    struct db_result held, returned;

    DB_RUN(commit->db, &held, "SELECT is_held FROM pools WHERE name = $1", db_text(job->pool));
    DB_RUN(commit->db, &returned,
           "SELECT 1 FROM drives WHERE serial = $1 AND written_off_ms > 0 AND last_number <= $2",
           db_text(job->status->serial), db_integer(job->status->last_number));
    load(commit, base);
    if (job->is_lost || ledger->drive != 0 || ledger->has_abandoned != job->seen->has_abandoned ||
        (ledger->mode == MODE_VACANT && db_rows(&returned) == 0))
        return;
    take_drive(commit, job, db_first_integer(&held) != 0);
    load(commit, base);
    job->is_stale = ledger->drive == 0;
    if (job->is_stale)
        return;
    DB_RUN(commit->db, NULL, "DELETE FROM abandoned WHERE endpoint = $1", db_text(job->endpoint));
    if (ledger->mode == MODE_VACANT) {
        ledger->mode = MODE_PAUSED;
        slots_set_mode(commit, job->slot, MODE_PAUSED, base->now_ms);
    }
}

void store_load_ledger(struct store *store, struct ledger_job *job)
{
    static const struct job_kind kind = {.run = load};

    store_submit(store, &job->job, &kind);
}

void store_attach_drive(struct store *store, struct ledger_job *job)
{
    static const struct job_kind kind = {.run = attach};

    store_submit(store, &job->job, &kind);
}
