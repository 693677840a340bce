#include "store/enrol.h"

#include "base/map.h"
#include "store/nodes.h"
#include "store/pools.h"
#include "store/recovery.h"
#include "store/retention.h"
#include "store/roster.h"

struct enrol_job {
    struct job job;
    const struct enrolment *enrolment;
    struct map pools; /* the enrolment's, by name */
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

/* In a restored store a pool without receipts may have had some in the time that is lost. */
static bool keeps_held_pools(struct commit *commit, const struct enrol_job *job)
{
    struct db_result result;

    db_ask(commit->db, &result,
           "SELECT name FROM pools WHERE is_retired = 0"
           " AND (is_held = 1 OR (SELECT went_back FROM installation) = 1) ORDER BY name");
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);
        const char *name = db_take_text(&row);

        if (map_get(&job->pools, name) == NULL)
            return FAIL(job->error,
                        "the store was restored, and pool \"%s\" may have had receipts since; stop "
                        "the server, and run `kvit pool rename %s NEW` or `kvit pool retire %s`",
                        name, name, name);
    }
    return true;
}

/* Two columns: whether the node, $1, has offered a slot, and how other nodes make the same offer.
 */
#define OFFERS_OF(slot, same)                                                                      \
    "(SELECT 1 FROM offers WHERE slot = " slot " AND node = $1),"                                  \
    " (SELECT 1 + max(n.is_alive) FROM offers o JOIN nodes n ON n.name = o.node"                   \
    " WHERE o.slot = " slot " AND o.node <> $1 AND " same ")"

enum others { OTHERS_NONE, OTHERS_DEAD, OTHERS_LIVE };

/*
 * Whether a slot would cease to be as it is, if the node had it otherwise or, with `is_dropped`,
 * not at all. A dead node's offer keeps it only until a live node makes another.
 */
static bool would_go(const struct enrolment *enrolment, struct db_row *offers, bool is_dropped)
{
    bool was_own = db_take_integer(offers) != 0;
    enum others others = (enum others)db_take_integer(offers);

    if (enrolment->lease_ms == 0)
        return true;
    return is_dropped ? was_own && others == OTHERS_NONE : others != OTHERS_LIVE;
}

/* In a running server, a slot that is simply at work finishes its receipt before it goes. */
static bool keeps_attempts(struct commit *commit, const struct enrolment *enrolment,
                           const struct map *slots, struct error *error)
{
    struct db_result result;

    DB_ASK(
        commit->db, &result,
        "SELECT d.slot, d.attempt_endpoint, r.pool, " OFFERS_OF(
            "d.slot",
            "o.pool = r.pool AND o.endpoint = d.attempt_endpoint") " FROM drives d JOIN receipts r "
                                                                   "ON r.sequence = "
                                                                   "d.attempt_receipt"
                                                                   " LEFT JOIN slots s ON s.name = "
                                                                   "d.slot WHERE $2 = 1 OR r.state "
                                                                   "= $3 OR s.health <> $4",
        db_text(enrolment->node), db_integer(enrolment->is_start), db_integer(STATE_REVIEW),
        db_integer(HEALTH_READY));
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);
        const char *name = db_take_text(&row), *endpoint = db_take_text(&row);
        const char *pool = db_take_text(&row);
        const struct enrolled_slot *slot = map_get(slots, name);
        bool is_kept =
            slot != NULL && text_equal(slot->endpoint, endpoint) && text_equal(slot->pool, pool);

        if (!is_kept && would_go(enrolment, &row, slot == NULL))
            return FAIL(error,
                        "slot \"%s\" has a receipt in doubt, which only it can settle; keep it in "
                        "pool \"%s\" at \"%s\" until it is ready, and change it then",
                        name, pool, endpoint);
    }
    return true;
}

/* A slot is needed by the receipts pinned to it, and by a restored pool that has yet to read it. */
static bool keeps_needed(struct commit *commit, const struct enrolment *enrolment,
                         const struct map *slots, struct error *error)
{
    struct db_result result;

    DB_ASK(commit->db, &result,
           "SELECT p.pool, p.name, p.has_pins, " OFFERS_OF(
               "p.name",
               "o.pool = p.pool") " FROM (SELECT pool, pinned_slot AS name, 1 AS has_pins FROM "
                                  "receipts"
                                  " WHERE pinned_slot IS NOT NULL AND stage <= 2"
                                  " UNION SELECT s.pool, s.name, 0 FROM slots s JOIN pools h ON "
                                  "h.name = s.pool"
                                  " WHERE (h.is_held = 1 AND s.mode <> $2 OR (SELECT went_back "
                                  "FROM installation) = 1)"
                                  " AND NOT EXISTS (SELECT 1 FROM drives WHERE slot = s.name)) p",
           db_text(enrolment->node), db_integer(MODE_VACANT));
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);
        const char *pool = db_take_text(&row), *name = db_take_text(&row);
        bool has_pins = db_take_integer(&row) != 0;
        const struct enrolled_slot *slot = map_get(slots, name);

        if ((slot != NULL && text_equal(slot->pool, pool)) ||
            !would_go(enrolment, &row, slot == NULL))
            continue;
        if (has_pins)
            return FAIL(error,
                        "unfinished receipts are pinned to slot \"%s\"; keep it in pool \"%s\" "
                        "until they are formed or cancelled",
                        name, pool);
        return FAIL(
            error,
            "the store was restored, and slot \"%s\" may have a drive that it does not know; "
            "keep it in pool \"%s\" until it is read, or retired with `kvit slots retire`",
            name, pool);
    }
    return true;
}

bool enrol_keeps_work(struct commit *commit, const struct enrolment *enrolment, struct error *error)
{
    struct map slots = {0};

    for (size_t i = 0; i < enrolment->slot_count; i++)
        map_put(&slots, enrolment->slots[i].name, (void *)&enrolment->slots[i]);
    bool keeps = keeps_attempts(commit, enrolment, &slots, error) &&
                 keeps_needed(commit, enrolment, &slots, error);
    map_clear(&slots, NULL);
    return keeps;
}

void enrol_again(struct commit *commit, const struct enrolment *enrolment, int64_t now_ms)
{
    /* A pool that a restored store does not know may have been added in the time it has lost. */
    bool is_held = recovery_declare_if_copy(commit, now_ms);

    for (size_t i = 0; i < enrolment->pool_count; i++) {
        const struct enrolled_pool *pool = &enrolment->pools[i];

        /* A node that comes back may have missed a change of INN, and receipts made since. */
        DB_RUN(commit->db, NULL,
               "INSERT INTO pools (name, inn, is_held) VALUES ($1, $2, $3)"
               " ON CONFLICT (name) DO UPDATE SET is_retired = 0, inn = CASE WHEN pools.queued"
               " + pools.sent + pools.review + pools.done + pools.failed + pools.cancelled = 0"
               " THEN $2 ELSE pools.inn END",
               db_text(pool->name), db_text(pool->inn), db_integer(is_held));
        pools_touch(commit, pool->name);
    }
    nodes_join(commit, enrolment, now_ms);
}

static void enrol(struct commit *commit, struct job *base)
{
    struct enrol_job *job = CONTAINER_OF(base, struct enrol_job, job);

    job->is_accepted = keeps_names(commit, job) && keeps_pools(commit, job) &&
                       keeps_held_pools(commit, job) &&
                       enrol_keeps_work(commit, job->enrolment, job->error);
    if (!job->is_accepted)
        return;
    if (job->enrolment->keeps_all)
        retention_stop_clock(commit);
    enrol_again(commit, job->enrolment, base->now_ms);
    roster_arrange(commit, job->enrolment->stamp, base->now_ms);
}

bool store_enrol(struct store *store, const struct enrolment *enrolment, int64_t now_ms,
                 struct error *error)
{
    static const struct job_kind kind = {.run = enrol};
    struct enrol_job job = {.job = {.now_ms = now_ms}, .enrolment = enrolment, .error = error};

    for (size_t i = 0; i < enrolment->pool_count; i++)
        map_put(&job.pools, enrolment->pools[i].name, (void *)&enrolment->pools[i]);

    /* A receipt that is on its way in must count as its pool's. */
    store_drain(store);
    store_submit(store, &job.job, &kind);
    store_drain(store);
    map_clear(&job.pools, NULL);
    if (!job.job.succeeded)
        return FAIL(error, "the store cannot be written");
    return job.is_accepted;
}
