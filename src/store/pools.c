#include "store/pools.h"

void pools_take_counts(struct db_row *row, struct pool_record *pool)
{
    for (size_t state = 0; state < STATE_COUNT; state++)
        pool->receipts[state] = db_take_integer(row);
    for (size_t state = 0; state < COUNT_OF(pool->kopecks); state++)
        pool->kopecks[state] = db_take_integer(row);
}

/* The row is read as early as can be, so that the commit need not wait a round for it. */
struct pool_change {
    struct pool_record added;
    struct db_result *before;
    struct pool_change *next;
};

static struct pool_change *find_change(const struct commit *commit, const char *name)
{
    struct pool_change *change = commit->pool_changes;

    while (change != NULL && !text_equal(change->added.name, name))
        change = change->next;
    return change;
}

void pools_touch(struct commit *commit, const char *name)
{
    struct pool_change *change = find_change(commit, name);

    if (change == NULL) {
        change = arena_new(&commit->arena, 1, sizeof *change);
        change->added.name = arena_copy_text(&commit->arena, name);
        change->next = commit->pool_changes;
        commit->pool_changes = change;
    }
    change->before = arena_new(&commit->arena, 1, sizeof *change->before);
    DB_RUN(commit->db, change->before,
           "SELECT formats, " POOL_COUNT_COLUMNS " FROM pools WHERE name = $1", db_text(name));
}

void pools_count(struct commit *commit, const char *name, enum state state, int step,
                 int64_t total_kopecks)
{
    if (find_change(commit, name) == NULL)
        pools_touch(commit, name);

    struct pool_record *pool = &find_change(commit, name)->added;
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

static void write_counts(struct commit *commit, const struct pool_record *pool)
{
    const int64_t *added = pool->receipts, *kopecks = pool->kopecks;

    if (memcmp(added, (int64_t[STATE_COUNT]){0}, sizeof pool->receipts) != 0 ||
        memcmp(kopecks, (int64_t[STATE_COUNT]){0}, sizeof pool->kopecks) != 0)
        DB_RUN(commit->db, NULL,
               "UPDATE pools SET queued = queued + $2, sent = sent + $3, review = review + $4,"
               " done = done + $5, failed = failed + $6, cancelled = cancelled + $7,"
               " queued_kopecks = queued_kopecks + $8, sent_kopecks = sent_kopecks + $9,"
               " review_kopecks = review_kopecks + $10 WHERE name = $1",
               db_text(pool->name), db_integer(added[STATE_QUEUED]), db_integer(added[STATE_SENT]),
               db_integer(added[STATE_REVIEW]), db_integer(added[STATE_DONE]),
               db_integer(added[STATE_FAILED]), db_integer(added[STATE_CANCELLED]),
               db_integer(kopecks[STATE_QUEUED]), db_integer(kopecks[STATE_SENT]),
               db_integer(kopecks[STATE_REVIEW]));
}

static void add_record(struct commit *commit, struct db_row before, const struct pool_record *added)
{
    struct pool_record pool = {added->name, (unsigned)db_take_integer(&before)};

    pools_take_counts(&before, &pool);
    for (size_t state = 0; state < STATE_COUNT; state++)
        pool.receipts[state] += added->receipts[state];
    for (size_t state = 0; state < COUNT_OF(pool.kopecks); state++)
        pool.kopecks[state] += added->kopecks[state];
    buffer_add(&commit->pools, &pool, sizeof pool);
}

void pools_write(struct commit *commit)
{
    for (struct pool_change *change = commit->pool_changes; change != NULL; change = change->next) {
        db_await(commit->db, change->before);
        write_counts(commit, &change->added);
        if (db_rows(change->before) == 1)
            add_record(commit, db_row(change->before, 0), &change->added);
    }
}
