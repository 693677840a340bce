#include "store/waits.h"

#include "store/queue.h"
#include "store/receipts.h"
#include "store/reviews.h"

enum {
    SWEEP_MAX = 500, /* in one commit, so that drives do not wait behind it */
    CHAIN_MAX = 64,  /* predecessors that are followed in search of a circle */
};

static void add_wait(struct commit *commit, int64_t receipt, const struct uuid *predecessor,
                     int64_t span_ms, int64_t now_ms)
{
    DB_RUN(commit->db, NULL, "INSERT INTO waits VALUES ($1, $2, $3, $4, $3 + $4)",
           db_integer(receipt),
           predecessor == NULL ? db_key(0) : db_blob(predecessor, sizeof *predecessor),
           db_integer(span_ms), db_integer(now_ms));
    commit_notify(commit, (struct notice){.kind = NOTICE_DUE, .due_ms = now_ms + span_ms});
}

static void drop_wait(struct commit *commit, int64_t receipt)
{
    DB_RUN(commit->db, NULL, "DELETE FROM waits WHERE receipt = $1", db_integer(receipt));
}

void waits_place(struct commit *commit, const struct standing *standing, int64_t now_ms)
{
    /* With the clock set back, what is left could be more than the whole. */
    int64_t left_ms =
        lesser(standing->not_before_ms - now_ms, standing->not_before_ms - standing->accepted_ms);

    if (left_ms <= 0) {
        queue_add(commit, standing, now_ms);
        return;
    }
    queue_reserve(commit, standing);
    add_wait(commit, standing->sequence, NULL, left_ms, now_ms);
}

void waits_withdraw(struct commit *commit, const struct standing *standing)
{
    drop_wait(commit, standing->sequence);
    queue_remove(commit, standing);
}

static void send_to_review(struct commit *commit, struct standing *standing, enum life_input input,
                           int64_t now_ms)
{
    if (standing->life.state == STATE_REVIEW)
        reviews_close_for(commit, standing->sequence, now_ms);
    CHECK(receipts_change(commit, standing, &(struct change){.input = input, .now_ms = now_ms}));
    reviews_open(commit, &(struct review){.kind = standing->life.reason,
                                          .receipt = standing->sequence,
                                          .opened_ms = now_ms});
}

/* The follower has no wait on record, and its predecessor has ended so. */
static void go_on(struct commit *commit, struct standing *follower, enum state ending,
                  int64_t now_ms)
{
    if (ending != STATE_DONE) {
        send_to_review(commit, follower, LIFE_PREDECESSOR_FAILED, now_ms);
    } else if (follower->life.state == STATE_REVIEW) {
        reviews_close_for(commit, follower->sequence, now_ms);
        CHECK(receipts_change(commit, follower,
                              &(struct change){.input = LIFE_PREDECESSOR_DONE, .now_ms = now_ms}));
    } else {
        waits_place(commit, follower, now_ms);
    }
}

void waits_follow(struct commit *commit, struct standing *standing, struct uuid predecessor,
                  int64_t patience_ms, int64_t now_ms)
{
    struct db_result result;

    DB_RUN(commit->db, NULL,
           "INSERT INTO receipts (id, pool, external_id, state, has_followers)"
           " VALUES ($1, $2, '', $3, 1) ON CONFLICT (id) DO UPDATE SET has_followers = 1",
           db_blob(&predecessor, sizeof predecessor), db_text(standing->pool),
           db_integer(STATE_AWAITED));
    DB_ASK(commit->db, &result, "SELECT state FROM receipts WHERE id = $1",
           db_blob(&predecessor, sizeof predecessor));

    enum state state = (enum state)db_first_integer(&result);
    if (state_is_final(state))
        go_on(commit, standing, state, now_ms);
    else
        add_wait(commit, standing->sequence, &predecessor, patience_ms, now_ms);
}

void waits_release(struct commit *commit, const struct standing *predecessor, int64_t now_ms)
{
    struct db_result result;

    DB_ASK(commit->db, &result,
           "SELECT " STANDING_COLUMNS " FROM waits w JOIN receipts r ON r.sequence = w.receipt"
           " WHERE w.predecessor = (SELECT id FROM receipts WHERE sequence = $1)"
           " ORDER BY w.receipt",
           db_integer(predecessor->sequence));
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);
        struct standing follower = receipts_take_standing(&row);

        drop_wait(commit, follower.sequence);
        go_on(commit, &follower, predecessor->life.state, now_ms);
    }
}

/*
 * Whether waiting longer makes sense: the predecessor has come, and the chain of predecessors
 * ends. What it ends at has timers of its own, so an outage opens no review for each follower.
 * Every circle has a receipt that waits for a later one, so a chain without any may be long.
 */
static bool has_hope(struct commit *commit, int64_t receipt)
{
    struct db_result end;

    DB_ASK(commit->db, &end,
           "WITH RECURSIVE chain (links, rises, receipt, state) AS ("
           "SELECT 0, 0, sequence, state FROM receipts WHERE sequence = $1 UNION ALL"
           " SELECT c.links + 1, c.rises + CASE WHEN p.sequence > c.receipt THEN 1 ELSE 0 END,"
           " p.sequence, p.state FROM chain c JOIN waits w ON w.receipt = c.receipt"
           " JOIN receipts p ON p.id = w.predecessor WHERE c.links < $2)"
           " SELECT links, rises, state FROM chain ORDER BY links DESC LIMIT 1",
           db_integer(receipt), db_integer(CHAIN_MAX));
    if (db_rows(&end) == 0)
        return true;

    struct db_row row = db_row(&end, 0);
    int64_t links = db_take_integer(&row), rises = db_take_integer(&row);
    if (db_take_integer(&row) == STATE_AWAITED)
        return links > 1;
    return links < CHAIN_MAX || rises == 0;
}

/* With no due time, only its predecessor ends the wait. */
static void restart(struct commit *commit, int64_t receipt, int64_t now_ms, int64_t due_ms)
{
    DB_RUN(commit->db, NULL, "UPDATE waits SET since_ms = $2, due_ms = $3 WHERE receipt = $1",
           db_integer(receipt), db_integer(now_ms), db_key(due_ms));
}

/*
 * A wait that began in the future means that the clock has been set back, and it begins again. But
 * a job's time is old if its node has stalled, so the wait must have been seen before that time was
 * read. And where another node's clock has reached the wait, it is only this one's that is behind.
 */
static void follow_clock(struct commit *commit, const struct sweep_job *job)
{
    int64_t future_ms = job->job.now_ms + SECOND_MS;

    if (job->seen_since_ms > future_ms)
        DB_RUN(commit->db, NULL,
               "UPDATE waits SET since_ms = $1, due_ms = $1 + span_ms"
               " WHERE since_ms > $2 AND since_ms <= $3 AND due_ms IS NOT NULL"
               " AND NOT EXISTS (SELECT 1 FROM nodes WHERE is_alive = 1 AND lease_ms > 0"
               " AND seen_ms + lease_ms >= waits.since_ms)",
               db_integer(job->job.now_ms), db_integer(future_ms), db_integer(job->seen_since_ms));
}

static void sweep(struct commit *commit, struct job *base)
{
    struct sweep_job *job = CONTAINER_OF(base, struct sweep_job, job);
    struct db_result due, latest, next;

    follow_clock(commit, job);
    DB_ASK(commit->db, &due,
           "SELECT " STANDING_COLUMNS ", w.span_ms, w.predecessor FROM waits w"
           " JOIN receipts r ON r.sequence = w.receipt WHERE w.due_ms <= $1"
           " ORDER BY w.due_ms LIMIT $2",
           db_integer(base->now_ms), db_integer(SWEEP_MAX));
    for (size_t i = 0; i < db_rows(&due); i++) {
        struct db_row row = db_row(&due, i);
        struct standing standing = receipts_take_standing(&row);
        int64_t span_ms = db_take_integer(&row);

        if (db_take(&row)->type == DB_NULL) {
            drop_wait(commit, standing.sequence);
            queue_add(commit, &standing, base->now_ms);
        } else if (has_hope(commit, standing.sequence)) {
            restart(commit, standing.sequence, base->now_ms, base->now_ms + span_ms);
        } else {
            restart(commit, standing.sequence, base->now_ms, 0);
            send_to_review(commit, &standing, LIFE_PREDECESSOR_LATE, base->now_ms);
        }
    }
    db_run(commit->db, &latest, "SELECT max(since_ms) FROM waits WHERE due_ms > 0", NULL, 0);
    db_ask(commit->db, &next, "SELECT min(due_ms) FROM waits WHERE due_ms > 0");
    job->latest_since_ms = db_first_integer(&latest);
    job->next_due_ms = db_first_integer(&next);
}

void store_sweep(struct store *store, struct sweep_job *job)
{
    static const struct job_kind kind = {.run = sweep};

    store_submit(store, &job->job, &kind);
}
