#include "store/subscriptions.h"

#include "store/commit.h"
#include "store/deliveries.h"
#include "store/reviews.h"
#include "store/trail.h"

const char *steering_name(enum steering steering)
{
    static const char *const names[STEER_COUNT] = {"pause", "resume", "rewind", "skip", "forget"};

    return names[steering];
}

/* One by its name, or else those after another. */
static struct subscription_list read_list(struct commit *commit, const char *name,
                                          const char *after, size_t limit)
{
    struct db_result result;

    DB_ASK(commit->db, &result,
           "SELECT name, type, node, is_paused, place,"
           " (SELECT at_ms FROM events WHERE sequence > place ORDER BY sequence LIMIT 1),"
           " delivered, retrying, in_review, down_ms, review, failure FROM subscriptions"
           " WHERE name = coalesce($1, name) AND name > coalesce($2, '') ORDER BY name LIMIT $3",
           db_text(name), db_text(after), db_integer((int64_t)limit));

    struct journal_bounds bounds = journal_bounds(commit);
    struct subscription_record *records =
        arena_new(&commit->arena, db_rows(&result), sizeof *records);
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct subscription_record *record = &records[i];
        struct db_row row = db_row(&result, i);

        record->name = db_take_text(&row);
        record->type = db_take_text(&row);
        record->node = db_take_text(&row);
        record->is_paused = db_take_integer(&row) != 0;
        record->place = db_take_integer(&row);
        record->behind = bounds.head - record->place;
        record->behind_ms = db_take_integer(&row);
        record->delivered = db_take_integer(&row);
        record->retrying = db_take_integer(&row);
        record->in_review = db_take_integer(&row);
        record->down_ms = db_take_integer(&row);
        record->review = db_take_integer(&row);
        record->failure = db_take_text(&row);
    }
    return (struct subscription_list){bounds.incarnation, records, db_rows(&result)};
}

struct subscription_list subscriptions_read_all(struct commit *commit)
{
    return read_list(commit, NULL, NULL, INT32_MAX);
}

static void list(struct commit *commit, struct job *base)
{
    struct subscriptions_query *query = CONTAINER_OF(base, struct subscriptions_query, job);

    query->list = read_list(commit, NULL, query->after, query->limit + 1);
    query->has_more = query->list.count > query->limit;
    query->list.count -= query->has_more;
}

void store_list_subscriptions(struct store *store, struct subscriptions_query *query)
{
    static const struct job_kind kind = {.is_query = true, .run = list};

    store_submit(store, &query->job, &kind);
}

static bool find_place(struct commit *commit, const struct landmark *landmark, int64_t *place)
{
    struct journal_bounds bounds = journal_bounds(commit);

    switch (landmark->kind) {
    case LANDMARK_START:
        *place = bounds.pruned;
        return true;
    case LANDMARK_END:
        *place = bounds.head;
        return true;
    case LANDMARK_TIME:
        *place = journal_find_time(commit, landmark->unix_ms);
        return true;
    case LANDMARK_PLACE:
        *place = landmark->place;
        return journal_has_place(&bounds, landmark->incarnation, landmark->place);
    }
    UNREACHABLE();
}

static void move(struct commit *commit, struct steer_job *job, int64_t from)
{
    int64_t place;

    if (!find_place(commit, &job->to, &place)) {
        job->result = STEER_PLACE_GONE;
        return;
    }
    place = job->steering == STEER_REWIND ? lesser(place, from) : greater(place, from);
    DB_RUN(commit->db, NULL,
           "UPDATE subscriptions SET place = $2, rewinds = rewinds + 1 WHERE name = $1",
           db_text(job->name), db_integer(place));

    /* They will be read from the log again, in their turn. */
    deliveries_drop_after(commit, job->name, place, job->job.now_ms);
}

/* A node that still had it would record it anew, at the log's end. */
static void forget(struct commit *commit, struct steer_job *job)
{
    const struct subscription_record *record = job->list.records;
    struct db_result holder;

    DB_ASK(commit->db, &holder, "SELECT 1 FROM nodes WHERE name = $1 AND is_alive = 1",
           db_text(record->node));
    if (db_rows(&holder) > 0) {
        job->result = STEER_IN_USE;
        return;
    }
    deliveries_drop_after(commit, record->name, 0, job->job.now_ms);
    if (record->review != 0)
        reviews_close(commit, record->review, job->job.now_ms);
    DB_RUN(commit->db, NULL, "DELETE FROM subscriptions WHERE name = $1", db_text(record->name));
}

static void steer(struct commit *commit, struct job *base)
{
    struct steer_job *job = CONTAINER_OF(base, struct steer_job, job);

    job->list = read_list(commit, job->name, NULL, 1);
    job->result = job->list.count == 1 ? STEER_DONE : STEER_NO_SUCH_NAME;
    if (job->result != STEER_DONE)
        return;
    if (job->steering == STEER_FORGET)
        forget(commit, job);
    else if (job->steering == STEER_REWIND || job->steering == STEER_SKIP)
        move(commit, job, job->list.records->place);
    else
        DB_RUN(commit->db, NULL, "UPDATE subscriptions SET is_paused = $2 WHERE name = $1",
               db_text(job->name), db_integer(job->steering == STEER_PAUSE));
    if (job->result != STEER_DONE)
        return;
    commit_notify(commit, (struct notice){.kind = NOTICE_SUBSCRIPTION, .subscription = job->name});
    trail_add(commit,
              &(struct trail_record){.at_ms = base->now_ms,
                                     .operator_name = job->operator_name,
                                     .action = arena_format(&commit->arena, "%s_subscription",
                                                            steering_name(job->steering)),
                                     .subject = job->name,
                                     .detail = job->to_text});
    if (job->steering != STEER_FORGET)
        job->list = read_list(commit, job->name, NULL, 1);
}

void store_steer_subscription(struct store *store, struct steer_job *job)
{
    static const struct job_kind kind = {.run = steer};

    store_submit(store, &job->job, &kind);
}
