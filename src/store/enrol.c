#include "store/enrol.h"

#include "base/map.h"
#include "store/pools.h"
#include "store/recovery.h"

struct enrol_job {
    struct job job;
    const struct enrolment *enrolment;
    struct map pools, slots; /* the enrolment's, by name */
    struct error *error;
    bool is_accepted;
};

static bool keeps_names(struct commit *commit, const struct enrol_job *job)
{
    struct db_result result;

    db_ask(commit->db, &result, "SELECT name, pool FROM former_names");
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);
        const char *name = db_take_text(&row), *owner = db_take_text(&row);

        if (map_get(&job->pools, name) != NULL)
            return FAIL(job->error,
                        "pool \"%s\" has been renamed to \"%s\", and no other may have its old "
                        "name; use the new one, or undo that with `kvit pool rename %s %s`",
                        name, owner, owner, name);
    }
    return true;
}

static bool keeps_pools(struct commit *commit, const struct enrol_job *job)
{
    struct db_result result;

    db_ask(commit->db, &result,
           "SELECT name, inn, is_retired FROM pools"
           " WHERE queued + sent + review + done + failed + cancelled > 0");
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);
        const char *name = db_take_text(&row), *inn = db_take_text(&row);
        const struct enrolled_pool *pool = map_get(&job->pools, name);

        if (pool == NULL && db_take_integer(&row) == 1)
            continue;

        /* Under a new name the pool's keys would be forgotten, and a repeat formed again. */
        if (pool == NULL)
            return FAIL(job->error,
                        "pool \"%s\" has receipts, so it cannot be dropped or renamed here; stop "
                        "the server, and run `kvit pool retire %s` or `kvit pool rename %s NEW`",
                        name, name, name);
        if (!text_equal(pool->inn, inn))
            return FAIL(job->error,
                        "pool \"%s\" has receipts of INN %s, so it cannot become %s; add a new "
                        "pool for that INN, and to drop this one run `kvit pool retire %s`",
                        name, inn, pool->inn, name);
    }
    return true;
}

/* In a running server, a slot that is simply at work finishes its receipt before it goes. */
static bool keeps_attempts(struct commit *commit, const struct enrol_job *job)
{
    struct db_result result;

    DB_ASK(commit->db, &result,
           "SELECT d.slot, d.attempt_endpoint, r.pool FROM drives d"
           " JOIN receipts r ON r.sequence = d.attempt_receipt"
           " LEFT JOIN slots s ON s.name = d.slot"
           " WHERE $1 = 1 OR r.state = $2 OR s.health <> $3",
           db_integer(job->enrolment->is_start), db_integer(STATE_REVIEW),
           db_integer(HEALTH_READY));
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);
        const char *name = db_take_text(&row), *endpoint = db_take_text(&row);
        const char *pool = db_take_text(&row);
        const struct enrolled_slot *slot = map_get(&job->slots, name);

        if (slot == NULL || !text_equal(slot->endpoint, endpoint) || !text_equal(slot->pool, pool))
            return FAIL(job->error,
                        "slot \"%s\" has a receipt in doubt, which only it can settle; keep it in "
                        "pool \"%s\" at \"%s\" until it is ready, and change it then",
                        name, pool, endpoint);
    }
    return true;
}

static bool keeps_pins(struct commit *commit, const struct enrol_job *job)
{
    struct db_result result;

    db_ask(commit->db, &result,
           "SELECT DISTINCT pool, pinned_slot FROM receipts"
           " WHERE pinned_slot IS NOT NULL AND state <= 2");
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);
        const char *pool = db_take_text(&row), *name = db_take_text(&row);
        const struct enrolled_slot *slot = map_get(&job->slots, name);

        if (slot == NULL || !text_equal(slot->pool, pool))
            return FAIL(job->error,
                        "unfinished receipts are pinned to slot \"%s\"; keep it in pool \"%s\" "
                        "until they are formed or cancelled",
                        name, pool);
    }
    return true;
}

static void write_slots(struct commit *commit, const struct enrolment *enrolment)
{
    db_script(commit->db, "UPDATE slots SET position = 0");
    for (size_t i = 0; i < enrolment->slot_count; i++) {
        const struct enrolled_slot *slot = &enrolment->slots[i];

        /* Trouble stays on record until the slot says otherwise, so that an outage keeps its age.
         */
        DB_RUN(commit->db, NULL,
               "UPDATE slots SET health = $5, reason = 0, troubled_ms = NULL, detail = NULL"
               " WHERE name = $1 AND (pool <> $2 OR endpoint <> $3 OR ($4 = 1 AND reason = 0))",
               db_text(slot->name), db_text(slot->pool), db_text(slot->endpoint),
               db_integer(enrolment->is_start), db_integer(HEALTH_STARTING));
        DB_RUN(commit->db, NULL,
               "INSERT INTO slots (name, position, pool, device, endpoint)"
               " VALUES ($1, $2, $3, $4, $5)"
               " ON CONFLICT (name) DO UPDATE SET position = $2, pool = $3, endpoint = $5",
               db_text(slot->name), db_integer((int64_t)i + 1), db_text(slot->pool),
               db_text(slot->device), db_text(slot->endpoint));
    }
    db_script(commit->db, "DELETE FROM slots WHERE position = 0");
}

static void enrol(struct commit *commit, struct job *base)
{
    struct enrol_job *job = CONTAINER_OF(base, struct enrol_job, job);
    const struct enrolment *enrolment = job->enrolment;

    /* A front end has no say in the slots, which are the other nodes'. */
    bool is_front_end = db_is_shared(commit->db) && enrolment->slot_count == 0;

    job->is_accepted = keeps_names(commit, job) && keeps_pools(commit, job) &&
                       (is_front_end || (keeps_attempts(commit, job) && keeps_pins(commit, job)));
    if (!job->is_accepted)
        return;

    /* A pool that a restored store does not know may have been added in the time it has lost. */
    bool is_held = recovery_declare_if_copy(commit, base->now_ms);
    if (!is_front_end)
        write_slots(commit, enrolment);
    for (size_t i = 0; i < enrolment->pool_count; i++) {
        const struct enrolled_pool *pool = &enrolment->pools[i];

        DB_RUN(commit->db, NULL,
               "INSERT INTO pools (name, inn, is_held) VALUES ($1, $2, $3)"
               " ON CONFLICT (name) DO UPDATE SET inn = $2, is_retired = 0",
               db_text(pool->name), db_text(pool->inn), db_integer(is_held));
        pools_learn_formats(commit, pool->name);
    }
}

bool store_enrol(struct store *store, const struct enrolment *enrolment, int64_t now_ms,
                 struct error *error)
{
    static const struct job_kind kind = {.run = enrol};
    struct enrol_job job = {.job = {.now_ms = now_ms}, .enrolment = enrolment, .error = error};

    for (size_t i = 0; i < enrolment->pool_count; i++)
        map_put(&job.pools, enrolment->pools[i].name, (void *)&enrolment->pools[i]);
    for (size_t i = 0; i < enrolment->slot_count; i++)
        map_put(&job.slots, enrolment->slots[i].name, (void *)&enrolment->slots[i]);

    /* A receipt that is on its way in must count as its pool's. */
    store_drain(store);
    store_submit(store, &job.job, &kind);
    store_drain(store);
    map_clear(&job.pools, NULL);
    map_clear(&job.slots, NULL);
    if (!job.job.succeeded)
        return FAIL(error, "the store cannot be written");
    return job.is_accepted;
}
