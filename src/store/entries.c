/*
 * Writing slots' entries: each one's verdict on its last attempt, and then its claim of the next.
 * All the entries of a commit go through each stage together.
 */
#include "store/drives.h"
#include "store/events.h"
#include "store/finds.h"
#include "store/ledgers.h"
#include "store/queue.h"
#include "store/receipts.h"
#include "store/recovery.h"
#include "store/reviews.h"

struct turn {
    struct ledger_job *job;
    struct db_result result;
    struct queue_claim claim;
    bool has_changed;
};

static struct change change_of(const struct ledger_job *job, enum life_input input)
{
    return (struct change){.input = input,
                           .attempts_max = job->attempts_max,
                           .now_ms = job->job.now_ms,
                           .slot = job->slot,
                           .drive = job->ledger.drive};
}

static size_t listed_strays(const struct entry *entry)
{
    return (size_t)lesser((int64_t)entry->stray_count, STRAYS_MAX);
}

static void open_review(struct commit *commit, const struct ledger_job *job, enum reason kind,
                        int64_t receipt)
{
    const struct entry *entry = job->entry;
    struct review review = {.kind = kind,
                            .in_doubt = job->ledger.attempt.receipt != 0,
                            .slot = job->slot,
                            .drive = job->ledger.drive,
                            .receipt = receipt,
                            .detail = entry->fault.text,
                            .recorded_number = job->seen->last_number,
                            .opened_ms = job->job.now_ms};

    if (kind == entry->block) {
        review.found_serial = job->status->serial;
        review.found_number = job->status->last_number;
        review.strays = entry->strays;
        review.stray_count = listed_strays(entry);
    }
    if (kind == entry->block && entry->stray_count > STRAYS_MAX)
        review.detail = arena_format(&commit->arena, "%zu documents; the %d gravest are listed",
                                     entry->stray_count, STRAYS_MAX);
    reviews_open(commit, &review);
}

/* A slot knows only its own node's slots. */
static enum life_input verdict_in_cluster(struct commit *commit, const struct ledger_job *job)
{
    struct db_result peer;

    if (job->entry->verdict != LIFE_REFUSED_ALONE || job->ledger.attempt.is_pinned)
        return job->entry->verdict;
    DB_ASK(commit->db, &peer,
           "SELECT 1 FROM slots s JOIN drives d ON d.slot = s.name WHERE s.pool = $1"
           " AND s.holder <> (SELECT holder FROM slots WHERE name = $2)"
           " AND s.health = $3 AND s.mode = $4 AND d.block = 0 LIMIT 1",
           db_text(job->pool), db_text(job->slot), db_integer(HEALTH_READY),
           db_integer(MODE_WORKING));
    return db_rows(&peer) == 0 ? LIFE_REFUSED_ALONE : LIFE_REFUSED;
}

static void apply_verdict(struct commit *commit, struct ledger_job *job, struct standing *standing)
{
    const struct entry *entry = job->entry;
    struct attempt *attempt = &job->ledger.attempt;
    struct change change = change_of(job, verdict_in_cluster(commit, job));

    change.fault = &entry->fault;
    change.attributes = &entry->attributes;
    CHECK(life_in_doubt(&standing->life));
    if (attempt->in_review)
        reviews_close_for(commit, standing->sequence, job->job.now_ms);

    /* Only a receipt that is already in review, and stays there, does not change. */
    CHECK(receipts_change(commit, standing, &change) || entry->verdict == LIFE_UNSETTLED);
    if (life_in_doubt(&standing->life))
        attempt->in_review = true;
    else
        *attempt = (struct attempt){0};

    /* A block's own review stands for the doubt that it leaves. */
    if (standing->life.state == STATE_REVIEW && !(attempt->in_review && entry->block))
        open_review(commit, job, standing->life.reason, standing->sequence);
}

/* Those that the ledger passes, and that may be some receipt's, must not be forgotten. */
static void keep_finds(struct commit *commit, const struct ledger_job *job)
{
    for (size_t i = 0; i < listed_strays(job->entry); i++) {
        struct stray stray = job->entry->strays[i];

        if ((stray.attributes.number > job->entry->last_number && !job->entry->is_interim) ||
            (stray.reason != REASON_FOUND && stray.reason != REASON_DUPLICATE))
            continue;

        /* A second match of a receipt that had no room for its marker is known by its content. */
        if (stray.reason == REASON_DUPLICATE && stray.is_candidate) {
            stray.marker = marker_of(job->seen->attempt.receipt_id);
            stray.is_candidate = false;
        }
        finds_add(commit, job->seen->drive, &stray, job->job.now_ms);
    }
}

static void apply_entry(struct commit *commit, struct ledger_job *job, struct standing *standing)
{
    const struct entry *entry = job->entry;
    struct ledger *ledger = &job->ledger;

    CHECK(entry->last_number >= ledger->last_number);
    if (ledger->block != REASON_NONE)
        reviews_close_block(commit, ledger->drive, job->job.now_ms);
    if (entry->verdict != LIFE_NONE)
        apply_verdict(commit, job, standing);
    if (entry->block != REASON_NONE)
        open_review(commit, job, entry->block, ledger->attempt.receipt);
    if (entry->block == REASON_OTHER_DRIVE && ledger->is_unread)
        recovery_await_drive(commit, job->pool, job->slot, job->status, job->job.now_ms);
    keep_finds(commit, job);
    if (entry->ends_reading)
        commit_notify(commit, (struct notice){.kind = NOTICE_WATCH});
    ledger->last_number = entry->last_number;
    ledger->last_sign = entry->last_sign;
    ledger->block = entry->block;
    ledger->is_unread &= !entry->ends_reading;
    if (ledger->attempt.receipt == 0 || entry->block != REASON_NONE)
        ledger->ruling = (struct ruling){0};
}

static void read_ledger(struct commit *commit, struct turn *turn)
{
    const struct ledger *seen = turn->job->seen;

    DB_RUN(commit->db, &turn->result,
           "SELECT " STANDING_COLUMNS ", s.mode FROM drives d"
           " LEFT JOIN slots s ON s.name = d.slot"
           " LEFT JOIN receipts r ON r.sequence = d.attempt_receipt"
           " WHERE d.id = $1 AND d.version = $2"
           " AND coalesce(s.epoch, $3) = $3",
           db_integer(seen->drive), db_integer(seen->version), db_integer(turn->job->epoch));
}

static void settle(struct commit *commit, struct turn *turn)
{
    struct ledger_job *job = turn->job;
    const struct entry *entry = job->entry;

    job->ledger = *job->seen;
    job->is_stale = db_rows(&turn->result) == 0;
    if (job->is_stale && entry->verdict != LIFE_NONE)
        events_add(commit, &(struct event_row){.kind = EVENT_IGNORED,
                                               .at_ms = job->job.now_ms,
                                               .receipt = job->seen->attempt.receipt,
                                               .slot = job->slot,
                                               .state = entry->verdict});
    if (job->is_stale)
        return;

    struct db_row row = db_row(&turn->result, 0);
    struct standing standing = receipts_take_standing(&row);
    CHECK(standing.sequence == job->seen->attempt.receipt);
    job->ledger.mode = (enum mode)db_take_integer(&row);
    apply_entry(commit, job, &standing);
    turn->has_changed = entry->verdict != LIFE_NONE || entry->ends_reading ||
                        entry->block != job->seen->block ||
                        entry->last_number != job->seen->last_number;
    if (entry->retires && job->ledger.mode == MODE_RETIRING) {
        drives_let_go(commit, job->ledger.drive, true, job->job.now_ms);
        job->ledger = (struct ledger){.mode = MODE_VACANT};
    }
}

static void claim_all(struct commit *commit, struct turn *turns, size_t count)
{
    struct queue_claim **claims = arena_new(&commit->arena, count, sizeof(struct queue_claim *));
    size_t claim_count = 0;

    for (size_t i = 0; i < count; i++) {
        const struct ledger_job *job = turns[i].job;

        if (job->is_stale || !job->entry->claims)
            continue;
        CHECK(job->ledger.attempt.receipt == 0 && job->ledger.block == REASON_NONE &&
              !job->ledger.is_unread);
        if (job->ledger.mode != MODE_WORKING) {
            /* It may have been the one slot that was woken. */
            commit_notify(commit, (struct notice){.kind = NOTICE_QUEUED,
                                                  .pool = job->pool,
                                                  .formats = job->status->format});
            continue;
        }
        turns[i].claim = (struct queue_claim){.pool = job->pool,
                                              .slot = job->slot,
                                              .format = job->status->format,
                                              .drive = job->ledger.drive,
                                              .now_ms = job->job.now_ms};
        claims[claim_count++] = &turns[i].claim;
    }
    queue_serve(commit, claims, claim_count);
}

static void read_claimed(struct commit *commit, struct turn *turn)
{
    DB_RUN(commit->db, &turn->result,
           "SELECT " STANDING_COLUMNS ", " FINDS_MAY_HOLD ", r.id, b.tags FROM receipts r"
           " JOIN bodies b ON b.receipt = r.sequence WHERE r.sequence = $1",
           db_integer(turn->claim.receipt));
}

/* False if the receipt must not be sent, and has gone elsewhere. */
static bool may_send(struct commit *commit, const struct ledger_job *job, struct standing *standing,
                     bool may_be_formed)
{
    struct change change = change_of(job, LIFE_WRONG_FORMAT);

    if (may_be_formed) {
        finds_divert(commit, standing, job->job.now_ms);
    } else if ((standing->formats & job->status->format) == 0) {
        CHECK(receipts_change(commit, standing, &change));
        open_review(commit, job, standing->life.reason, standing->sequence);
    } else {
        return true;
    }
    commit_notify(commit, (struct notice){.kind = NOTICE_PINNED, .slot = job->slot});
    return false;
}

static void open_attempt(struct commit *commit, struct turn *turn)
{
    struct ledger_job *job = turn->job;
    struct attempt *attempt = &job->ledger.attempt;
    struct change change = change_of(job, LIFE_CLAIMED);
    struct db_row row = db_row(&turn->result, 0);
    struct standing standing = receipts_take_standing(&row);

    if (!may_send(commit, job, &standing, db_take_integer(&row) != 0))
        return;
    CHECK(receipts_change(commit, &standing, &change));
    *attempt = (struct attempt){.receipt = standing.sequence,
                                .is_pinned = standing.pinned_slot != NULL,
                                .refused_by = standing.life.refused_by,
                                .key = job->attempt_key,
                                .endpoint = job->endpoint,
                                .sent_ms = job->job.now_ms};
    db_take_fixed(&row, attempt->receipt_id.bytes, sizeof attempt->receipt_id.bytes);
    attempt->tags = db_take(&row)->bytes;
    turn->has_changed = true;
}

static void write_ledger(struct commit *commit, struct ledger *ledger)
{
    const struct attempt *attempt = &ledger->attempt;

    DB_RUN(commit->db, NULL,
           "UPDATE drives SET version = $2 + 1, last_number = $3, block = $4, attempt_receipt = $5,"
           " attempt_key = $6, attempt_endpoint = $7, attempt_ms = $8, attempt_other_serial = $9,"
           " last_sign = $10, is_unread = $11, ruling_seen_number = $12, ruling_document = $13"
           " WHERE id = $1 AND version = $2",
           db_integer(ledger->drive), db_integer(ledger->version), db_integer(ledger->last_number),
           db_integer(ledger->block), db_key(attempt->receipt),
           db_blob(attempt->key.bytes, sizeof attempt->key.bytes), db_text(attempt->endpoint),
           db_key(attempt->sent_ms), db_text(attempt->other_serial), db_integer(ledger->last_sign),
           db_integer(ledger->is_unread), db_integer(ledger->ruling.seen_number),
           db_integer(ledger->ruling.document));
    ledger->version++;
}

static void run_all(struct commit *commit, struct job **jobs, size_t count)
{
    struct turn *turns = arena_new(&commit->arena, count, sizeof *turns);

    for (size_t i = 0; i < count; i++) {
        turns[i].job = CONTAINER_OF(jobs[i], struct ledger_job, job);
        read_ledger(commit, &turns[i]);
    }
    db_sync(commit->db);
    for (size_t i = 0; i < count; i++)
        settle(commit, &turns[i]);
    claim_all(commit, turns, count);
    for (size_t i = 0; i < count; i++)
        if (turns[i].claim.receipt != 0)
            read_claimed(commit, &turns[i]);
    db_sync(commit->db);
    for (size_t i = 0; i < count; i++) {
        if (turns[i].claim.receipt != 0 && db_rows(&turns[i].result) == 1)
            open_attempt(commit, &turns[i]);
        if (turns[i].has_changed)
            write_ledger(commit, &turns[i].job->ledger);
    }
}

void store_record_entry(struct store *store, struct ledger_job *job)
{
    static const struct job_kind kind = {.rank = RANK_TURN, .run_all = run_all};

    store_submit(store, &job->job, &kind);
}
