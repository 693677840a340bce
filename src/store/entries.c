/*
 * Writing slots' entries: each one's verdict on its last attempt, and then its claim of the next.
 * All the entries of a commit go through each stage together.
 */
#include "store/events.h"
#include "store/ledgers.h"
#include "store/queue.h"
#include "store/receipts.h"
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
                            .opened_ms = job->job.now_ms};

    if (kind == entry->block) {
        review.strays = entry->strays;
        review.stray_count = (size_t)lesser((int64_t)entry->stray_count, STRAYS_MAX);
    }
    if (kind == entry->block && entry->stray_count > STRAYS_MAX)
        review.detail = arena_format(&commit->arena, "%zu documents; the first %d are listed",
                                     entry->stray_count, STRAYS_MAX);
    reviews_open(commit, &review);
}

static void apply_verdict(struct commit *commit, struct ledger_job *job, struct standing *standing)
{
    const struct entry *entry = job->entry;
    struct attempt *attempt = &job->ledger.attempt;
    struct change change = change_of(job, entry->verdict);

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

static void read_ledger(struct commit *commit, struct turn *turn)
{
    const struct ledger *seen = turn->job->seen;

    DB_RUN(commit->db, &turn->result,
           "SELECT " STANDING_COLUMNS " FROM drives d"
           " LEFT JOIN receipts r ON r.sequence = d.attempt_receipt"
           " WHERE d.id = $1 AND d.version = $2",
           db_integer(seen->drive), db_integer(seen->version));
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
    CHECK(entry->last_number >= job->seen->last_number);
    if (entry->verdict != LIFE_NONE)
        apply_verdict(commit, job, &standing);
    if (entry->block != REASON_NONE)
        open_review(commit, job, entry->block, job->ledger.attempt.receipt);
    turn->has_changed = entry->verdict != LIFE_NONE || entry->block != REASON_NONE ||
                        entry->last_number != job->seen->last_number;
    job->ledger.last_number = entry->last_number;
    job->ledger.block = entry->block;
}

static void claim_all(struct commit *commit, struct turn *turns, size_t count)
{
    struct queue_claim **claims = arena_new(&commit->arena, count, sizeof(struct queue_claim *));
    size_t claim_count = 0;

    for (size_t i = 0; i < count; i++) {
        const struct ledger_job *job = turns[i].job;

        if (job->is_stale || !job->entry->claims)
            continue;
        CHECK(job->ledger.attempt.receipt == 0 && job->ledger.block == REASON_NONE);
        turns[i].claim = (struct queue_claim){.pool = job->pool,
                                              .slot = job->slot,
                                              .format = job->status->format,
                                              .drive = job->ledger.drive,
                                              .now_ms = job->job.now_ms};
        claims[claim_count++] = &turns[i].claim;
    }
    queue_deal(commit, claims, claim_count);
}

static void read_claimed(struct commit *commit, struct turn *turn)
{
    DB_RUN(commit->db, &turn->result,
           "SELECT " STANDING_COLUMNS ", r.id, b.tags FROM receipts r"
           " JOIN bodies b ON b.receipt = r.sequence WHERE r.sequence = $1",
           db_integer(turn->claim.receipt));
}

static void open_attempt(struct commit *commit, struct turn *turn)
{
    struct ledger_job *job = turn->job;
    struct attempt *attempt = &job->ledger.attempt;
    struct change change = change_of(job, LIFE_CLAIMED);
    struct db_row row = db_row(&turn->result, 0);
    struct standing standing = receipts_take_standing(&row);

    if ((standing.formats & job->status->format) == 0) {
        change.input = LIFE_WRONG_FORMAT;
        CHECK(receipts_change(commit, &standing, &change));
        open_review(commit, job, standing.life.reason, standing.sequence);
        commit_notify(commit, (struct notice){.kind = NOTICE_PINNED, .slot = job->slot});
        return;
    }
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
           " attempt_key = $6, attempt_endpoint = $7, attempt_ms = $8, attempt_other_serial = $9"
           " WHERE id = $1 AND version = $2",
           db_integer(ledger->drive), db_integer(ledger->version), db_integer(ledger->last_number),
           db_integer(ledger->block), db_key(attempt->receipt),
           db_blob(attempt->key.bytes, sizeof attempt->key.bytes), db_text(attempt->endpoint),
           db_key(attempt->sent_ms), db_text(attempt->other_serial));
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
