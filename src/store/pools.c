#include "store/pools.h"

void pools_take_counts(struct db_row *row, struct pool_record *pool)
{
    for (size_t state = 0; state < STATE_COUNT; state++)
        pool->receipts[state] = db_take_integer(row);
    for (size_t state = 0; state < COUNT_OF(pool->kopecks); state++)
        pool->kopecks[state] = db_take_integer(row);
}

struct pool_record *pools_touch(struct commit *commit, const char *name)
{
    struct pool_record *pools = BUFFER_ITEMS(&commit->pools, struct pool_record);
    size_t count = BUFFER_COUNT(&commit->pools, struct pool_record);

    for (size_t i = count; i-- > 0;)
        if (text_equal(pools[i].name, name))
            return &pools[i];

    struct pool_record pool = {.name = arena_copy_text(&commit->arena, name)};
    buffer_add(&commit->pools, &pool, sizeof pool);
    return &BUFFER_ITEMS(&commit->pools, struct pool_record)[count];
}

void pools_count(struct commit *commit, const char *name, enum state state, int step,
                 int64_t total_kopecks)
{
    struct pool_record *pool = pools_touch(commit, name);

    pool->receipts[state] += step;
    if (!state_is_final(state))
        pool->kopecks[state] += step * total_kopecks;
}

void pools_ask_held(struct commit *commit, struct db_result *held, const char *name)
{
    DB_RUN(commit->db, held, "SELECT is_held FROM pools WHERE name = $1", db_text(name));
}

void pools_learn_formats(struct commit *commit, const char *name)
{
    /* Each format is one bit, so the sum of the distinct ones is their set. */
    DB_RUN(commit->db, NULL,
           "UPDATE pools SET (formats, unseen_slots) ="
           " (SELECT coalesce(sum(DISTINCT d.format), 0), count(*) - count(d.format)"
           " FROM slots s LEFT JOIN drives d ON d.slot = s.name WHERE s.pool = $1) WHERE name = $1",
           db_text(name));
    pools_touch(commit, name);
}

void pools_write(struct commit *commit)
{
    struct pool_record *pools = BUFFER_ITEMS(&commit->pools, struct pool_record);
    size_t count = BUFFER_COUNT(&commit->pools, struct pool_record);
    struct db_result *results = arena_new(&commit->arena, count, sizeof *results);

    for (size_t i = 0; i < count; i++) {
        const int64_t *added = pools[i].receipts, *kopecks = pools[i].kopecks;

        if (memcmp(added, (int64_t[STATE_COUNT]){0}, sizeof pools[i].receipts) != 0 ||
            memcmp(kopecks, (int64_t[STATE_COUNT]){0}, sizeof pools[i].kopecks) != 0)
            DB_RUN(commit->db, NULL,
                   "UPDATE pools SET queued = queued + $2, sent = sent + $3, review = review + $4,"
                   " done = done + $5, failed = failed + $6, cancelled = cancelled + $7,"
                   " queued_kopecks = queued_kopecks + $8, sent_kopecks = sent_kopecks + $9,"
                   " review_kopecks = review_kopecks + $10 WHERE name = $1",
                   db_text(pools[i].name), db_integer(added[STATE_QUEUED]),
                   db_integer(added[STATE_SENT]), db_integer(added[STATE_REVIEW]),
                   db_integer(added[STATE_DONE]), db_integer(added[STATE_FAILED]),
                   db_integer(added[STATE_CANCELLED]), db_integer(kopecks[STATE_QUEUED]),
                   db_integer(kopecks[STATE_SENT]), db_integer(kopecks[STATE_REVIEW]));
        DB_RUN(commit->db, &results[i],
               "SELECT formats, " POOL_COUNT_COLUMNS " FROM pools WHERE name = $1",
               db_text(pools[i].name));
    }
    db_sync(commit->db);
    for (size_t i = 0; i < count && db_rows(&results[i]) == 1; i++) {
        struct db_row row = db_row(&results[i], 0);

        pools[i].formats = (unsigned)db_take_integer(&row);
        pools_take_counts(&row, &pools[i]);
    }
}
