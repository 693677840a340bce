#include "store/samples.h"

#include "core/event.h"
#include "store/commit.h"

enum {
    ROWS_KEPT = 400,  /* of each span: more than its steps, since the first needs the one before */
    EVENTS_MAX = 1024 /* that one sample looks at, for latency */
};

static const struct span spans[] = {
    {"15m", SAMPLE_PAUSE_MS / SECOND_MS, 180},
    {"3h", 60, 180},
    {"24h", 300, 288},
    {"30d", 7200, 360},
};

const struct span *span_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(spans); i++)
        if (text_equal(name, spans[i].name))
            return &spans[i];
    return NULL;
}

/* Counts since the store was made, and what is new since the sample before. */
struct reading {
    int64_t event, accepted, formed, backlog;
    int64_t timed, waited_ms, slowest_ms;
};

/* False if nothing has happened since the sample before. */
static bool take_reading(struct commit *commit, struct reading *reading)
{
    struct db_result counts, before, waits;

    db_run(commit->db, &counts,
           "SELECT (SELECT max(sequence) FROM events),"
           " sum(queued + sent + review + done + failed + cancelled), sum(done),"
           " sum(queued + sent + review) FROM pools",
           NULL, 0);
    DB_ASK(commit->db, &before, "SELECT max(event), max(formed) FROM samples WHERE step_s = $1",
           db_integer(spans->step_s));
    if (db_first_integer(&counts) <= db_first_integer(&before))
        return false;

    struct db_row row = db_row(&counts, 0), earlier = db_row(&before, 0);
    reading->event = db_take_integer(&row);
    reading->accepted = db_take_integer(&row);
    reading->formed = db_take_integer(&row);
    reading->backlog = db_take_integer(&row);
    DB_ASK(commit->db, &waits,
           "SELECT at_ms - (SELECT accepted_ms FROM receipts r WHERE r.sequence = e.receipt)"
           " FROM events e WHERE sequence > $1 AND sequence <= $2 AND kind = $3 AND state = $4",
           db_integer(greater(db_take_integer(&earlier), reading->event - EVENTS_MAX)),
           db_integer(reading->event), db_integer(EVENT_RECEIPT), db_integer(STATE_DONE));
    if (db_rows(&waits) == 0)
        return true;

    int64_t sum_ms = 0;
    for (size_t i = 0; i < db_rows(&waits); i++) {
        int64_t wait_ms = greater(db_row(&waits, i).next->integer, 0);

        sum_ms += wait_ms;
        reading->slowest_ms = greater(reading->slowest_ms, wait_ms);
    }

    /* Those that were timed stand for all that were formed. */
    reading->timed = greater(reading->formed - db_take_integer(&earlier), 1);
    reading->waited_ms = sum_ms / (int64_t)db_rows(&waits) * reading->timed;
    return true;
}

static void take(struct commit *commit, struct job *job)
{
    struct reading reading = {0};
    int64_t now_s = job->now_ms / SECOND_MS;

    if (!take_reading(commit, &reading))
        return;
    for (const struct span *span = spans; span < spans + COUNT_OF(spans); span++) {
        DB_RUN(commit->db, NULL,
               "INSERT INTO samples VALUES ($1, $2, $3, $4, $5, $6, $6, $7, $8, $9)"
               " ON CONFLICT (step_s, at_s) DO UPDATE SET event = $3, accepted = $4, formed = $5,"
               " backlog = $6, peak = CASE WHEN samples.peak > $6 THEN samples.peak ELSE $6 END,"
               " timed = samples.timed + $7, waited_ms = samples.waited_ms + $8, slowest_ms ="
               " CASE WHEN samples.slowest_ms > $9 THEN samples.slowest_ms ELSE $9 END",
               db_integer(span->step_s), db_integer(now_s - now_s % span->step_s),
               db_integer(reading.event), db_integer(reading.accepted), db_integer(reading.formed),
               db_integer(reading.backlog), db_integer(reading.timed),
               db_integer(reading.waited_ms), db_integer(reading.slowest_ms));
        DB_RUN(commit->db, NULL,
               "DELETE FROM samples WHERE step_s = $1 AND at_s <= (SELECT at_s FROM samples"
               " WHERE step_s = $1 ORDER BY at_s DESC LIMIT 1 OFFSET $2)",
               db_integer(span->step_s), db_integer(ROWS_KEPT));
    }
}

void store_take_sample(struct store *store, struct job *job)
{
    static const struct job_kind kind = {.run = take};

    store_submit(store, job, &kind);
}

/* Turns a row into its step, and into what the next row is measured against. */
static struct sample take_row(struct db_row *row, struct reading *before)
{
    struct reading now = {.accepted = db_take_integer(row)};
    struct sample sample;

    now.formed = db_take_integer(row);
    now.backlog = db_take_integer(row);
    sample.backlog = db_take_integer(row);
    now.timed = db_take_integer(row);
    now.waited_ms = db_take_integer(row);
    now.slowest_ms = db_take_integer(row);

    /* Rows are out of order only where a clock has been set back. */
    sample.accepted = greater(now.accepted - before->accepted, 0);
    sample.formed = greater(now.formed - before->formed, 0);
    sample.mean_ms = now.timed == 0 ? -1 : now.waited_ms / now.timed;
    sample.slowest_ms = now.timed == 0 ? -1 : now.slowest_ms;
    *before = now;
    return sample;
}

static void read_span(struct commit *commit, struct job *base)
{
    struct samples_query *query = CONTAINER_OF(base, struct samples_query, job);
    const struct span *span = query->span;
    struct sample *samples = arena_new(&commit->arena, span->step_count, sizeof *samples);
    int64_t now_s = base->now_ms / SECOND_MS;
    struct reading before = {0};
    struct db_result result;
    size_t next = 0;

    DB_ASK(commit->db, &result,
           "SELECT at_s, accepted, formed, backlog, peak, timed, waited_ms, slowest_ms"
           " FROM samples WHERE step_s = $1 ORDER BY at_s",
           db_integer(span->step_s));
    query->first_s = now_s - now_s % span->step_s - span->step_s * (int64_t)(span->step_count - 1);
    query->samples = samples;
    for (size_t i = 0; i < span->step_count; i++) {
        int64_t at_s = query->first_s + span->step_s * (int64_t)i;
        bool is_sampled = false;

        while (next < db_rows(&result) && db_row(&result, next).next->integer <= at_s) {
            struct db_row row = db_row(&result, next++);

            is_sampled = db_take_integer(&row) == at_s;
            samples[i] = take_row(&row, &before);
        }
        if (!is_sampled)
            samples[i] = (struct sample){0, 0, before.backlog, -1, -1};
    }
}

void store_read_samples(struct store *store, struct samples_query *query)
{
    static const struct job_kind kind = {.is_query = true, .run = read_span};

    store_submit(store, &query->job, &kind);
}
