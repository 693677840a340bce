#include "store/deliveries.h"

#include <stdlib.h>

#include "store/commit.h"
#include "store/reviews.h"

static void record(struct commit *commit, const struct subscriber *subscribers, size_t count)
{
    struct journal_bounds bounds = journal_bounds(commit);

    for (size_t i = 0; i < count; i++)
        DB_RUN(commit->db, NULL,
               "INSERT INTO subscriptions (name, type, place) VALUES ($1, $2, $3)"
               " ON CONFLICT (name) DO UPDATE SET type = $2 WHERE subscriptions.type <> $2",
               db_text(subscribers[i].name), db_text(subscribers[i].type),
               db_integer(subscribers[i].starts_in_past ? bounds.pruned : bounds.head));
}

static void declare(struct commit *commit, struct job *base)
{
    const struct declare_job *job = CONTAINER_OF(base, struct declare_job, job);
    struct db_result held;

    record(commit, job->subscribers, job->count);
    DB_ASK(commit->db, &held, "SELECT name FROM subscriptions WHERE node = $1 ORDER BY name",
           db_text(job->node));
    for (size_t i = 0; i < db_rows(&held); i++) {
        struct db_row row = db_row(&held, i);
        const char *name = db_take_text(&row);
        size_t found = 0;

        while (found < job->count && !text_equal(job->subscribers[found].name, name))
            found++;
        if (found < job->count)
            continue;
        DB_RUN(commit->db, NULL, "UPDATE subscriptions SET node = NULL WHERE name = $1",
               db_text(name));
        commit_notify(commit, (struct notice){.kind = NOTICE_SUBSCRIPTION, .subscription = name});
    }
}

void store_declare_subscriptions(struct store *store, struct declare_job *job)
{
    static const struct job_kind kind = {.run = declare};

    store_submit(store, &job->job, &kind);
}

static void take(struct commit *commit, struct job *base)
{
    struct take_job *job = CONTAINER_OF(base, struct take_job, job);
    struct db_value name = db_text(job->subscriber.name), node = db_text(job->node);
    struct db_result result;

    record(commit, &job->subscriber, 1);
    DB_RUN(commit->db, NULL,
           "UPDATE subscriptions SET holder = holder + 1, node = $2 WHERE name = $1 AND NOT EXISTS"
           " (SELECT 1 FROM nodes n WHERE n.name = subscriptions.node AND n.name <> $2"
           " AND n.is_alive = 1)",
           name, node);
    DB_ASK(commit->db, &result,
           "SELECT holder, rewinds, place, down_ms, review, failure FROM subscriptions"
           " WHERE name = $1 AND node = $2",
           name, node);
    job->state = db_rows(&result) == 1 ? TENURE_HOLDS : TENURE_LOST;
    if (job->state != TENURE_HOLDS)
        return;

    struct db_row row = db_row(&result, 0);
    job->tenure.subscription = job->subscriber.name;
    job->tenure.holder = db_take_integer(&row);
    job->tenure.rewinds = db_take_integer(&row);
    job->place = db_take_integer(&row);
    job->sink.down_ms = db_take_integer(&row);
    job->sink.needs_review = db_take_integer(&row) != 0;
    TEXT_COPY(job->sink.failure.text, db_take_text(&row));
}

void store_take_subscription(struct store *store, struct take_job *job)
{
    static const struct job_kind kind = {.run = take};

    store_submit(store, &job->job, &kind);
}

struct holding {
    enum tenure_state state;
    bool is_paused, has_any_aside;
    int64_t review; /* of the sink */
};

static struct holding check_tenure(struct commit *commit, const struct tenure *tenure)
{
    struct holding holding = {TENURE_LOST};
    struct db_result result;

    DB_ASK(commit->db, &result,
           "SELECT rewinds, is_paused, retrying + in_review, review FROM subscriptions"
           " WHERE name = $1 AND holder = $2",
           db_text(tenure->subscription), db_integer(tenure->holder));
    if (db_rows(&result) == 0)
        return holding;

    struct db_row row = db_row(&result, 0);
    holding.state = db_take_integer(&row) == tenure->rewinds ? TENURE_HOLDS : TENURE_MOVED;
    holding.is_paused = db_take_integer(&row) != 0;
    holding.has_any_aside = db_take_integer(&row) != 0;
    holding.review = db_take_integer(&row);
    return holding;
}

/* Fetching */

static void find_placings(struct commit *commit, const struct fetch_query *query,
                          enum placing *placings)
{
    const struct journal_page *page = &query->page;
    struct db_result *results = arena_new(&commit->arena, page->count, sizeof *results);

    for (size_t i = 0; i < page->count; i++)
        DB_RUN(commit->db, &results[i],
               "SELECT event FROM deliveries WHERE subscription = $1 AND thread = $2"
               " AND event <= $3 AND (event = $3 OR review IS NULL) ORDER BY event DESC LIMIT 1",
               db_text(query->tenure.subscription),
               db_text(arena_copy_text(&commit->arena, event_thread(&page->events[i]).text)),
               db_integer(page->events[i].sequence));
    db_sync(commit->db);
    for (size_t i = 0; i < page->count; i++)
        if (db_rows(&results[i]) == 1)
            placings[i] = db_first_integer(&results[i]) == page->events[i].sequence
                              ? PLACING_ASIDE
                              : PLACING_BEHIND;
}

static int by_number(const void *a, const void *b)
{
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;

    return (first > second) - (first < second);
}

static bool is_held(const struct fetch_query *query, int64_t event)
{
    return query->held_count > 0 &&
           bsearch(&event, query->held, query->held_count, sizeof event, by_number) != NULL;
}

static void find_retries(struct commit *commit, struct fetch_query *query)
{
    struct retry *retries = arena_new(&commit->arena, query->retry_limit, sizeof *retries);
    int64_t *sequences = arena_new(&commit->arena, query->retry_limit, sizeof *sequences);
    struct db_result result;
    size_t count = 0;

    DB_ASK(commit->db, &result,
           "SELECT event, due_ms, attempts, first_ms FROM deliveries"
           " WHERE subscription = $1 AND due_ms IS NOT NULL ORDER BY due_ms, event LIMIT $2",
           db_text(query->tenure.subscription),
           db_integer((int64_t)(query->held_count + query->retry_limit + 1)));
    if (query->held_count > 0)
        qsort(query->held, query->held_count, sizeof *query->held, by_number);
    for (size_t i = 0; i < db_rows(&result) && query->due_ms == INT64_MAX; i++) {
        struct db_row row = db_row(&result, i);
        int64_t event = db_take_integer(&row), due_ms = db_take_integer(&row);

        if (is_held(query, event))
            continue;
        if (due_ms > query->job.now_ms + query->wait_max_ms)
            due_ms = query->job.now_ms;
        if (due_ms > query->job.now_ms || count == query->retry_limit) {
            query->due_ms = due_ms;
            continue;
        }
        retries[count].attempts = db_take_integer(&row);
        retries[count].first_ms = db_take_integer(&row);
        sequences[count++] = event;
    }

    const struct event_record *events = journal_get(commit, sequences, count);
    for (size_t i = 0; i < count; i++) {
        retries[i].event = &events[i];
        if (events[i].sequence != 0)
            retries[query->retry_count++] = retries[i];
    }
    query->retries = retries;
}

static void fetch(struct commit *commit, struct job *base)
{
    struct fetch_query *query = CONTAINER_OF(base, struct fetch_query, job);
    struct holding holding = check_tenure(commit, &query->tenure);

    query->state = holding.state;
    query->is_paused = holding.is_paused;
    query->retry_count = 0;
    query->due_ms = INT64_MAX;
    if (holding.state != TENURE_HOLDS || holding.is_paused)
        return;
    query->head = journal_bounds(commit).head;
    journal_read(commit, &query->page, query->head);

    enum placing *placings = arena_new(&commit->arena, query->page.count, sizeof *placings);
    query->placings = placings;
    if (holding.has_any_aside)
        find_placings(commit, query, placings);
    if (holding.has_any_aside && query->retry_limit > 0)
        find_retries(commit, query);
}

void store_fetch_deliveries(struct store *store, struct fetch_query *query)
{
    static const struct job_kind kind = {.is_query = true, .run = fetch};

    store_submit(store, &query->job, &kind);
}

/* Saving */

static void drop(struct commit *commit, const char *subscription, int64_t event)
{
    DB_RUN(commit->db, NULL, "DELETE FROM deliveries WHERE subscription = $1 AND event = $2",
           db_text(subscription), db_integer(event));
}

static void add_counts(struct commit *commit, const char *subscription, int64_t retrying,
                       int64_t in_review)
{
    DB_RUN(commit->db, NULL,
           "UPDATE subscriptions SET retrying = retrying + $2, in_review = in_review + $3"
           " WHERE name = $1",
           db_text(subscription), db_integer(retrying), db_integer(in_review));
}

/* The first of a thread that is not in review must have a time. */
static void wake_thread(struct commit *commit, const char *subscription, const char *thread,
                        int64_t now_ms)
{
    DB_RUN(commit->db, NULL,
           "UPDATE deliveries SET due_ms = $3 WHERE subscription = $1 AND due_ms IS NULL"
           " AND event = (SELECT event FROM deliveries WHERE subscription = $1 AND thread = $2"
           " AND review IS NULL ORDER BY event LIMIT 1)",
           db_text(subscription), db_text(thread), db_integer(now_ms));
}

static void set_aside(struct commit *commit, const struct save_job *job,
                      const struct delivery_note *note)
{
    const char *subscription = job->tenure.subscription;
    int64_t review = 0;

    if (note->fate == FATE_REVIEW)
        review = reviews_open(
            commit, &(struct review){.kind = REASON_UNDELIVERED,
                                     .subject = subscription,
                                     .reference = note->event,
                                     .detail = note->detail,
                                     .attempts = {note->attempts, note->first_ms, note->last_ms},
                                     .opened_ms = job->job.now_ms});
    DB_RUN(commit->db, NULL,
           "INSERT INTO deliveries VALUES ($1, $2, $3, $4, $5, $6, $7)"
           " ON CONFLICT (subscription, event)"
           " DO UPDATE SET attempts = $4, first_ms = $5, due_ms = $6, review = $7",
           db_text(subscription), db_integer(note->event), db_text(note->thread),
           db_integer(note->attempts), db_integer(note->first_ms),
           db_key(note->fate == FATE_RETRY ? note->due_ms : 0), db_key(review));
}

static void write_notes(struct commit *commit, const struct save_job *job)
{
    const char *subscription = job->tenure.subscription;
    const struct delivery_note *end = job->notes + job->note_count;
    int64_t retrying = 0, in_review = 0;

    for (const struct delivery_note *note = job->notes; note < end; note++) {
        if (note->fate == FATE_DELIVERED)
            drop(commit, subscription, note->event);
        else
            set_aside(commit, job, note);
        retrying += (note->fate == FATE_RETRY || note->fate == FATE_BEHIND) - note->is_aside;
        in_review += note->fate == FATE_REVIEW;
    }
    for (const struct delivery_note *note = job->notes; note < end; note++)
        if (note->fate != FATE_RETRY)
            wake_thread(commit, subscription, note->thread, job->job.now_ms);
    add_counts(commit, subscription, retrying, in_review);
}

/* Returns the review that the sink is under from now on, or 0. */
static int64_t review_sink(struct commit *commit, const struct save_job *job, int64_t review)
{
    if (job->sink.needs_review && review == 0)
        return reviews_open(commit, &(struct review){.kind = REASON_SINK_DOWN,
                                                     .subject = job->tenure.subscription,
                                                     .detail = job->sink.failure.text,
                                                     .opened_ms = job->job.now_ms});
    if (!job->sink.needs_review && review != 0)
        reviews_close(commit, review, job->job.now_ms);
    return job->sink.needs_review ? review : 0;
}

static void save(struct commit *commit, struct job *base)
{
    struct save_job *job = CONTAINER_OF(base, struct save_job, job);
    struct holding holding = check_tenure(commit, &job->tenure);

    job->state = holding.state;
    if (holding.state != TENURE_HOLDS)
        return;
    if (job->note_count > 0)
        write_notes(commit, job);

    int64_t review = review_sink(commit, job, holding.review);
    DB_RUN(commit->db, NULL,
           "UPDATE subscriptions SET place = $2, delivered = delivered + $3, down_ms = $4,"
           " failure = $5, review = $6 WHERE name = $1",
           db_text(job->tenure.subscription), db_integer(job->place), db_integer(job->delivered),
           db_key(job->sink.down_ms), db_text(job->sink.failure.text), db_key(review));
}

void store_save_deliveries(struct store *store, struct save_job *job)
{
    static const struct job_kind kind = {.run = save};

    store_submit(store, &job->job, &kind);
}

/* Operators */

void deliveries_decide(struct commit *commit, const struct review *review, bool redelivers,
                       int64_t now_ms)
{
    struct db_result result;

    DB_ASK(commit->db, &result,
           "SELECT thread FROM deliveries WHERE subscription = $1 AND event = $2 AND review = $3",
           db_text(review->subject), db_integer(review->reference), db_integer(review->id));
    if (db_rows(&result) == 0)
        return;
    add_counts(commit, review->subject, redelivers, -1);
    if (!redelivers) {
        drop(commit, review->subject, review->reference);
        return;
    }
    struct db_row row = db_row(&result, 0);
    const char *thread = db_take_text(&row);
    DB_RUN(commit->db, NULL,
           "UPDATE deliveries SET review = NULL, attempts = 0, first_ms = $3"
           " WHERE subscription = $1 AND event = $2",
           db_text(review->subject), db_integer(review->reference), db_integer(now_ms));

    /* Later ones that are still to go get behind it, in whatever order they were decided. */
    DB_RUN(commit->db, NULL,
           "UPDATE deliveries SET due_ms = NULL WHERE subscription = $1 AND thread = $2 AND event "
           "> $3",
           db_text(review->subject), db_text(thread), db_integer(review->reference));
    wake_thread(commit, review->subject, thread, now_ms);
    commit_notify(commit,
                  (struct notice){.kind = NOTICE_SUBSCRIPTION, .subscription = review->subject});
}

void deliveries_drop_after(struct commit *commit, const char *subscription, int64_t place,
                           int64_t now_ms)
{
    struct db_result reviews, dropped;

    DB_RUN(commit->db, &reviews,
           "SELECT review FROM deliveries WHERE subscription = $1 AND event > $2"
           " AND review IS NOT NULL ORDER BY event",
           db_text(subscription), db_integer(place));
    DB_ASK(commit->db, &dropped, "DELETE FROM deliveries WHERE subscription = $1 AND event > $2",
           db_text(subscription), db_integer(place));

    int64_t in_review = (int64_t)db_rows(&reviews);
    add_counts(commit, subscription, in_review - dropped.changes, -in_review);
    for (size_t i = 0; i < db_rows(&reviews); i++)
        reviews_close(commit, db_row(&reviews, i).next->integer, now_ms);
}
