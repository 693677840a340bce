#include "store/retention.h"

#include "store/commit.h"
#include "store/journal.h"

/*
 * At a scale of 1. A step can come with every second commit, and must then remove more than two can
 * bring.
 */
enum { BODIES_MAX = 1024, REJECTIONS_MAX = 256, EVENTS_MAX = 4096, BYTES_MAX = 4 << 20 };

enum { CLOCK_RATE_MAX = 2 };

struct step {
    struct commit *commit;
    struct prune_job *job;
    int64_t cutoff_ms;  /* a time up to this is old */
    int64_t horizon_ms; /* one beyond this is from a clock that was wrong, and tells no age */
    struct journal_bounds bounds;
    int64_t passed;      /* by every reader of the log, but for events that one has set aside */
    int64_t first_aside; /* or INT64_MAX */
    int64_t bytes;       /* removed so far */
};

static bool is_in_charge(struct commit *commit, const char *node)
{
    struct db_result result;

    DB_ASK(commit->db, &result, "SELECT count(*) FROM nodes WHERE is_alive = 1 AND name < $1",
           db_text(node));
    return db_first_integer(&result) == 0;
}

static void advance_clock(struct step *step)
{
    struct prune_job *job = step->job;
    int64_t wall_ms = job->job.now_ms;
    struct db_result result;

    db_ask(step->commit->db, &result, "SELECT retention_clock_ms FROM installation");

    int64_t before_ms = db_first_integer(&result);
    int64_t now_ms =
        before_ms == 0 ? wall_ms : lesser(wall_ms, before_ms + CLOCK_RATE_MAX * job->elapsed_ms);
    if (now_ms > before_ms)
        DB_RUN(step->commit->db, NULL, "UPDATE installation SET retention_clock_ms = $1",
               db_integer(now_ms));

    /*
     * A pass judges ages as of its start. Under a steady load it would otherwise never end, and
     * would meet each receipt just as its acceptance grew old, when its ending had not yet.
     */
    if (job->to.began_ms == 0)
        job->to.began_ms = now_ms;
    step->cutoff_ms = lesser(now_ms, job->to.began_ms) - job->policy.retention_ms;
    step->horizon_ms = greater(wall_ms, before_ms) + HOUR_MS;
}

void retention_stop_clock(struct commit *commit)
{
    db_run(commit->db, NULL,
           "UPDATE installation SET retention_clock_ms = 0 WHERE retention_clock_ms <> 0", NULL, 0);
}

/* The totals are made from the log too. */
static void find_readers(struct step *step)
{
    struct db_result folded, result;

    db_run(step->commit->db, &folded, "SELECT folded_through FROM installation", NULL, 0);
    db_ask(step->commit->db, &result,
           "SELECT place, (SELECT min(event) FROM deliveries WHERE subscription = s.name)"
           " FROM subscriptions s");
    step->passed = db_first_integer(&folded);
    step->first_aside = INT64_MAX;
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);
        int64_t place = db_take_integer(&row), aside = db_take_integer(&row);

        step->passed = lesser(step->passed, place);
        if (aside != 0)
            step->first_aside = lesser(step->first_aside, aside);
    }
}

/* Texts */

/*
 * The rows of a page are a key, the time when it came, its size, and whether it may go. Keys are in
 * the order of coming, so all after a young row are young too, whatever a wrong clock has written.
 */
static void prune_page(struct step *step, const struct db_result *page, size_t full, int64_t *place,
                       void (*remove)(const struct step *step, struct db_value key))
{
    struct prune_job *job = step->job;
    size_t seen = 0;

    for (; seen < db_rows(page) && step->bytes < job->scale * BYTES_MAX; seen++) {
        struct db_row row = db_row(page, seen);
        int64_t key = db_take_integer(&row), came_ms = db_take_integer(&row);
        int64_t size = db_take_integer(&row);

        if (came_ms > step->cutoff_ms && came_ms <= step->horizon_ms)
            return;
        *place = key;
        if (db_take_integer(&row) == 0) {
            job->spared++;
            continue;
        }
        remove(step, db_integer(key));
        job->removed++;
        step->bytes += size;
    }
    job->has_more |= seen < db_rows(page) || seen == full;
}

/* A receipt's history stays for as long as its body, even once the log has gone past it. */
static void remove_body(const struct step *step, struct db_value receipt)
{
    DB_RUN(step->commit->db, NULL, "DELETE FROM bodies WHERE receipt = $1", receipt);
    DB_RUN(step->commit->db, NULL, "DELETE FROM events WHERE receipt = $1 AND sequence <= $2",
           receipt, db_integer(step->bounds.pruned));
}

/* One whose end has no credible time is old once the log has been pruned past it. */
#define IS_YOUNG                                                                                   \
    "r.changed_ms > $4 AND (r.changed_ms <= $8"                                                    \
    " OR (SELECT max(e.sequence + 0) FROM events e WHERE e.receipt = r.sequence) > $9)"

/* What may still need the body of `r`. The drives of a held pool may yet show a duplicate. */
#define IS_UNDER_REVIEW                                                                            \
    "(SELECT min(v.id) FROM reviews v WHERE v.receipt = r.sequence AND v.closed_ms IS NULL)"       \
    " IS NOT NULL"
#define IS_IN_HELD_POOL "(SELECT is_held FROM pools WHERE name = r.pool) = 1"
#define IS_ATTEMPTED                                                                               \
    "r.sequence IN (SELECT attempt_receipt FROM drives WHERE attempt_receipt IS NOT NULL)"
#define IS_UNRECONCILED                                                                            \
    "(SELECT count(*) FROM drives d JOIN slots s ON s.name = d.slot WHERE d.id = r.drive"          \
    " AND r.document_number > d.reconciled_number AND ($7 > 0 OR d.pass_stage <> 0)) > 0"
#define DIFFERS                                                                                    \
    "(SELECT min(x.review) FROM differences x WHERE x.drive = r.drive AND x.number = "             \
    "r.document_number"                                                                            \
    " AND (SELECT closed_ms FROM reviews WHERE id = x.review) IS NULL) IS NOT NULL"
#define IS_UNDELIVERED                                                                             \
    "(SELECT count(*) FROM events e WHERE e.receipt = r.sequence AND CASE"                         \
    " WHEN e.sequence > $5 THEN 1 WHEN e.sequence < $6 THEN 0 ELSE (SELECT count(*)"               \
    " FROM subscriptions s CROSS JOIN deliveries d"                                                \
    " WHERE d.subscription = s.name AND d.event = e.sequence) END > 0) > 0"

static void prune_bodies(struct step *step)
{
    struct prune_place *place = &step->job->to;
    int64_t most = step->job->scale * BODIES_MAX;
    struct db_result page;

    DB_ASK(step->commit->db, &page,
           "SELECT r.sequence, r.accepted_ms, b.size, CASE"
           " WHEN r.state < $3 THEN 0 WHEN " IS_YOUNG " THEN 0 WHEN " IS_UNDER_REVIEW " THEN 0"
           " WHEN " IS_IN_HELD_POOL " THEN 0 WHEN " IS_ATTEMPTED " THEN 0"
           " WHEN " IS_UNRECONCILED " THEN 0 WHEN " DIFFERS " THEN 0"
           " WHEN " IS_UNDELIVERED " THEN 0 ELSE 1 END"
           " FROM (SELECT receipt, length(tags) + length(request) AS size FROM bodies"
           " WHERE receipt > $1 ORDER BY receipt LIMIT $2) b"
           " LEFT JOIN receipts r ON r.sequence = b.receipt AND r.sequence > $1 ORDER BY b.receipt",
           db_integer(place->body), db_integer(most), db_integer(STATE_DONE),
           db_integer(step->cutoff_ms), db_integer(step->passed), db_integer(step->first_aside),
           db_integer(step->job->policy.reconcile_ms), db_integer(step->horizon_ms),
           db_integer(step->bounds.pruned));
    prune_page(step, &page, (size_t)most, &place->body, remove_body);
}

/* The digest stays, so that the same message is still not rejected twice. */
static void remove_command(const struct step *step, struct db_value rejection)
{
    DB_RUN(step->commit->db, NULL,
           "UPDATE rejections SET is_pruned = 1, body = $2, correction = NULL WHERE sequence = $1",
           rejection, db_blob("", 0));
}

static void prune_commands(struct step *step)
{
    struct prune_place *place = &step->job->to;
    struct db_result page;

    DB_ASK(step->commit->db, &page,
           "SELECT sequence, (SELECT opened_ms FROM reviews WHERE id = j.review),"
           " length(body) + coalesce(length(correction), 0), CASE WHEN is_due = 0"
           " AND (SELECT closed_ms FROM reviews WHERE id = j.review) <= $3 THEN 1 ELSE 0 END"
           " FROM rejections j WHERE is_pruned = 0 AND sequence > $1 ORDER BY sequence LIMIT $2",
           db_integer(place->rejection), db_integer(REJECTIONS_MAX), db_integer(step->cutoff_ms));
    prune_page(step, &page, REJECTIONS_MAX, &place->rejection, remove_command);
}

/* Events. The last one always stays, or SQLite would give its number again. */

static void prune_events(struct step *step)
{
    struct db *db = step->commit->db;
    int64_t after = step->bounds.pruned;
    int64_t most = lesser(step->passed, lesser(step->first_aside, step->bounds.head) - 1);
    int64_t through = lesser(most, after + step->job->scale * EVENTS_MAX);
    struct db_result young;

    if (through <= after)
        return;
    DB_ASK(db, &young,
           "SELECT min(sequence) FROM events WHERE sequence > $1 AND sequence <= $2"
           " AND at_ms > $3 AND at_ms <= $4",
           db_integer(after), db_integer(through), db_integer(step->cutoff_ms),
           db_integer(step->horizon_ms));
    if (db_first_integer(&young) != 0)
        through = most = db_first_integer(&young) - 1;
    if (through == after)
        return;
    DB_RUN(db, NULL,
           "DELETE FROM events WHERE sequence > $1 AND sequence <= $2"
           " AND (SELECT 1 FROM bodies b WHERE b.receipt = events.receipt) IS NULL",
           db_integer(after), db_integer(through));
    DB_RUN(db, NULL, "DELETE FROM rejection_events WHERE event > $1 AND event <= $2",
           db_integer(after), db_integer(through));
    DB_RUN(db, NULL, "UPDATE installation SET pruned_through = $1", db_integer(through));
    step->job->removed += (size_t)(through - after);
    step->job->has_more |= through < most;
}

static void prune(struct commit *commit, struct job *base)
{
    struct prune_job *job = CONTAINER_OF(base, struct prune_job, job);
    struct step step = {commit, job};

    job->to = job->from;
    job->has_more = false;
    job->removed = job->spared = 0;
    if (!is_in_charge(commit, job->node))
        return;
    advance_clock(&step);
    step.bounds = journal_bounds(commit);
    find_readers(&step);
    prune_bodies(&step);
    prune_commands(&step);
    prune_events(&step);
    if (job->scrubs)
        db_scrub(commit->db);
}

void store_prune(struct store *store, struct prune_job *job)
{
    static const struct job_kind kind = {.run = prune};

    CHECK(job->policy.retention_ms > 0 && job->scale > 0);
    store_submit(store, &job->job, &kind);
}
