#include "store/holdups.h"

#include "base/map.h"
#include "store/receipts.h"
#include "store/slots.h"

enum { READ_MAX = 2000 }; /* receipts for each question, shared by the pools */

#define TOTALS "count(*), sum(kopecks), min(since_ms)"

/* One pool's, while they are being told apart. */
struct sorting {
    struct commit *commit;
    struct buffer *holdups;
    const struct db_result *sent; /* of all the pools */
    struct db_value pool, limit;
    struct holdup rest[STATE_REVIEW + 1]; /* what no narrower cause has taken */
};

/* `row` goes on with TOTALS. */
static void set_apart(struct sorting *sorting, struct holdup holdup, struct db_row *row)
{
    struct holdup *rest = &sorting->rest[holdup.state];

    rest->count -= holdup.count = db_take_integer(row);
    rest->kopecks -= holdup.kopecks = db_take_integer(row);
    holdup.oldest_ms = db_take_integer(row);
    buffer_add(sorting->holdups, &holdup, sizeof holdup);
}

/* There are no more of these than there are slots, so they are all read. */
static void ask_for_sent(struct commit *commit, struct db_result *sent, int64_t long_ago_ms)
{
    DB_RUN(commit->db, sent,
           "SELECT pool, " TOTALS " FROM (SELECT r.pool, r.total_kopecks AS kopecks,"
           " CASE WHEN r.changed_ms <= $1 THEN 1 ELSE 0 END AS is_old,"
           " r.changed_ms AS since_ms" FROM_SENT ") t GROUP BY pool, is_old",
           db_integer(long_ago_ms));
}

static void sort_sent(struct sorting *sorting)
{
    const struct holdup *rest = &sorting->rest[STATE_SENT];

    for (size_t i = 0; i < db_rows(sorting->sent); i++) {
        struct db_row row = db_row(sorting->sent, i);

        if (text_equal(db_take_text(&row), rest->pool))
            set_apart(sorting, *rest, &row);
    }
}

static void sort_in_review(struct sorting *sorting)
{
    struct db_result result;

    DB_ASK(sorting->commit->db, &result,
           "SELECT reason, " TOTALS " FROM (SELECT reason, total_kopecks AS kopecks,"
           " accepted_ms AS since_ms FROM receipts WHERE pool = $1 AND stage = 2"
           " ORDER BY accepted_ms LIMIT $2) t GROUP BY reason",
           sorting->pool, sorting->limit);
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);
        struct holdup holdup = sorting->rest[STATE_REVIEW];

        holdup.reason = (enum reason)db_take_integer(&row);
        set_apart(sorting, holdup, &row);
    }
}

/* Those that wait for something of their own, and not merely for their turn. */
static void sort_queued(struct sorting *sorting)
{
    struct holdup *rest = &sorting->rest[STATE_QUEUED];
    struct db_result result;

    DB_ASK(sorting->commit->db, &result,
           "SELECT wait, slot, " TOTALS " FROM (SELECT pinned_slot AS slot,"
           " coalesce((SELECT CASE WHEN predecessor IS NULL THEN 1 ELSE 2 END FROM waits w"
           " WHERE w.receipt = r.sequence), 0) AS wait, total_kopecks AS kopecks,"
           " accepted_ms AS since_ms FROM receipts r WHERE pool = $1 AND stage = 0"
           " AND state = 0 ORDER BY accepted_ms LIMIT $2) t GROUP BY wait, slot",
           sorting->pool, sorting->limit);
    slots_count(sorting->commit, rest->pool, NULL, FORMAT_ANY, rest->waiting.slots);

    const struct slot_record *slots = NULL;
    struct map by_name = {0};
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);
        struct holdup holdup = *rest;
        int64_t wait = db_take_integer(&row);
        const char *pin = db_take_text(&row);

        holdup.waiting.is_held = wait == 1;
        holdup.waiting.follows = wait == 2;
        if (pin != NULL && slots == NULL)
            for (size_t k = slots_read_all(sorting->commit, &slots); k-- > 0;)
                map_put(&by_name, slots[k].name, (void *)&slots[k]);
        if (pin != NULL) {
            const struct slot_record *slot = map_get(&by_name, pin);

            memset(holdup.waiting.slots, 0, sizeof holdup.waiting.slots);
            if (slot != NULL)
                holdup.waiting.slots[slot->health] = 1;
        }
        set_apart(sorting, holdup, &row);
    }
    map_clear(&by_name, NULL);
}

/* `sorting` has all that the pools share. */
static void sort_pool(struct sorting sorting, struct db_row *row)
{
    struct holdup pool = {.pool = db_take_text(row)};

    sorting.pool = db_text(pool.pool);
    pool.inn = db_take_text(row);
    pool.waiting.is_pool_held = db_take_integer(row) != 0;
    for (enum state state = STATE_QUEUED; state <= STATE_REVIEW; state++) {
        sorting.rest[state] = pool;
        sorting.rest[state].state = state;
        sorting.rest[state].count = db_take_integer(row);
        sorting.rest[state].kopecks = db_take_integer(row);
    }
    if (sorting.rest[STATE_QUEUED].count > 0)
        sort_queued(&sorting);
    if (sorting.rest[STATE_SENT].count > 0)
        sort_sent(&sorting);
    if (sorting.rest[STATE_REVIEW].count > 0)
        sort_in_review(&sorting);

    for (enum state state = STATE_QUEUED; state <= STATE_REVIEW; state++) {
        struct holdup *rest = &sorting.rest[state];
        struct db_result oldest;

        if (rest->count <= 0)
            continue;
        DB_ASK(sorting.commit->db, &oldest,
               "SELECT accepted_ms FROM receipts WHERE pool = $1 AND stage = $2 AND state = $2"
               " ORDER BY accepted_ms LIMIT 1 OFFSET $3",
               sorting.pool, db_integer(state), sorting.limit);
        rest->oldest_ms = db_first_integer(&oldest);
        buffer_add(sorting.holdups, rest, sizeof *rest);
    }
}

static void find_receipts(struct commit *commit, struct holdups_query *query)
{
    struct buffer holdups = {0};
    struct db_result sent, pools;

    ask_for_sent(commit, &sent, query->job.now_ms - query->patience_ms);
    db_ask(commit->db, &pools,
           "SELECT name, inn, is_held, queued, queued_kopecks, sent, sent_kopecks, review,"
           " review_kopecks FROM pools WHERE queued + sent + review > 0 ORDER BY name");
    for (size_t i = 0; i < db_rows(&pools); i++) {
        struct db_row row = db_row(&pools, i);
        struct sorting sorting = {commit, &holdups, &sent,
                                  .limit = db_integer(1 + READ_MAX / (int64_t)db_rows(&pools))};

        sort_pool(sorting, &row);
    }

    struct holdup *kept = arena_new(&commit->arena, holdups.size, 1);
    query->holdup_count = BUFFER_COUNT(&holdups, struct holdup);
    for (size_t i = 0; i < query->holdup_count; i++)
        kept[i] = BUFFER_ITEMS(&holdups, struct holdup)[i];
    query->holdups = kept;
    buffer_clear(&holdups);
}

static void find(struct commit *commit, struct job *base)
{
    struct holdups_query *query = CONTAINER_OF(base, struct holdups_query, job);
    struct db_result result;

    db_ask(commit->db, &result,
           "SELECT kind, count(*), count(overdue_ms), min(id), min(opened_ms) FROM reviews"
           " WHERE closed_ms IS NULL GROUP BY kind ORDER BY kind");

    struct review_tally *tallies = arena_new(&commit->arena, db_rows(&result), sizeof *tallies);
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);

        tallies[i].kind = (enum reason)db_take_integer(&row);
        tallies[i].count = db_take_integer(&row);
        tallies[i].overdue = db_take_integer(&row);
        tallies[i].first_id = db_take_integer(&row);
        tallies[i].oldest_ms = db_take_integer(&row);
    }
    query->tallies = tallies;
    query->tally_count = db_rows(&result);
    query->holdup_count = 0;
    if (query->wants_receipts)
        find_receipts(commit, query);
}

void store_find_holdups(struct store *store, struct holdups_query *query)
{
    static const struct job_kind kind = {.is_query = true, .run = find};

    store_submit(store, &query->job, &kind);
}
