/* Finding a slot's ledger. Writing in it is in entries.c. */
#include "store/ledgers.h"

#include "store/pools.h"
#include "store/slots.h"

static void load(struct commit *commit, struct job *base)
{
    struct ledger_job *job = CONTAINER_OF(base, struct ledger_job, job);
    struct ledger *ledger = &job->ledger;
    struct db_result result;

    job->is_stale = false;
    *ledger = (struct ledger){0};
    DB_ASK(commit->db, &result,
           "SELECT d.id, d.version, d.serial, d.first_number, d.last_number, d.block,"
           " d.attempt_receipt, d.attempt_key, d.attempt_endpoint, d.attempt_ms,"
           " d.attempt_other_serial, r.id, r.state, r.pinned_slot, r.refused_by, b.tags"
           " FROM drives d"
           " LEFT JOIN receipts r ON r.sequence = d.attempt_receipt"
           " LEFT JOIN bodies b ON b.receipt = d.attempt_receipt WHERE d.slot = $1",
           db_text(job->slot));
    if (db_rows(&result) == 0)
        return;

    struct db_row row = db_row(&result, 0);
    struct attempt *attempt = &ledger->attempt;
    ledger->drive = db_take_integer(&row);
    ledger->version = db_take_integer(&row);
    TEXT_COPY(ledger->serial, db_take_text(&row));
    ledger->first_number = (uint32_t)db_take_integer(&row);
    ledger->last_number = (uint32_t)db_take_integer(&row);
    ledger->block = (enum reason)db_take_integer(&row);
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

static void attach(struct commit *commit, struct job *base)
{
    struct ledger_job *job = CONTAINER_OF(base, struct ledger_job, job);
    const struct drive_status *status = job->status;

    DB_RUN(commit->db, NULL,
           "INSERT INTO drives (serial, first_number, last_number) VALUES ($1, $2, $2)"
           " ON CONFLICT (serial) DO NOTHING",
           db_text(status->serial), db_integer(status->last_number));

    /* The new version makes stale whatever the drive's former slot may still try to write. */
    DB_RUN(commit->db, NULL,
           "UPDATE drives SET slot = $2, version = version + 1"
           " WHERE serial = $1 AND attempt_receipt IS NULL"
           " AND NOT EXISTS (SELECT 1 FROM slots WHERE name = drives.slot)"
           " AND NOT EXISTS (SELECT 1 FROM drives other WHERE other.slot = $2)",
           db_text(status->serial), db_text(job->slot));
    slots_note_status(commit, job->slot, status, base->now_ms);
    pools_learn_formats(commit, job->pool);
    load(commit, base);
    job->is_stale = job->ledger.drive == 0;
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
