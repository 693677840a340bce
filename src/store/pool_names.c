#include "store/pool_names.h"

#include <errno.h>
#include <unistd.h>

#include "base/memory.h"
#include "store/commit.h"
#include "store/db_shared.h"
#include "store/schema.h"
#include "store/trail.h"

struct pool_state {
    bool exists, is_renamed;
    int64_t open, receipts;
    const char *owner; /* the pool that once had this name, or NULL */
};

static struct pool_state look_up(struct db *db, const char *name)
{
    struct pool_state state = {0};
    struct db_result pool, former;

    DB_RUN(db, &pool,
           "SELECT key_name, queued + sent + review, done + failed + cancelled FROM pools"
           " WHERE name = $1",
           db_text(name));
    DB_ASK(db, &former, "SELECT pool FROM former_names WHERE name = $1", db_text(name));
    if (db_rows(&former) > 0) {
        struct db_row row = db_row(&former, 0);

        state.owner = db_take_text(&row);
    }
    if (db_rows(&pool) > 0) {
        struct db_row row = db_row(&pool, 0);

        state.exists = true;
        state.is_renamed = db_take_text(&row) != NULL;
        state.open = db_take_integer(&row);
        state.receipts = state.open + db_take_integer(&row);
    }
    return state;
}

static bool is_there(const struct pool_state *pool, const char *name, struct error *error)
{
    if (pool->owner != NULL)
        return FAIL(error, "it has been renamed to \"%s\"", pool->owner);
    return pool->exists || FAIL(error, "the store has no pool \"%s\"", name);
}

static void rewrite_name(struct db *db, const char *name, const char *new_name)
{
    /* The event of a rejected command is left alone: it quotes the command. */
    static const char *const updates[] = {
        "UPDATE pools SET name = $2, key_name = coalesce(key_name, $1) WHERE name = $1",
        "UPDATE former_names SET pool = $2 WHERE pool = $1",
        "INSERT INTO former_names (name, pool) VALUES ($1, $2)",
        "UPDATE slots SET pool = $2 WHERE pool = $1",
        "UPDATE offers SET pool = $2 WHERE pool = $1",
        "UPDATE receipts SET pool = $2 WHERE pool = $1",
        "UPDATE queue SET pool = $2 WHERE pool = $1",
        "UPDATE pins SET pool = $2 WHERE pool = $1",
        "UPDATE totals SET pool = $2 WHERE pool = $1",
    };

    DB_RUN(db, NULL, "DELETE FROM pools WHERE name = $1", db_text(new_name));
    DB_RUN(db, NULL, "DELETE FROM former_names WHERE name = $1", db_text(new_name));
    for (size_t i = 0; i < COUNT_OF(updates); i++)
        DB_RUN(db, NULL, updates[i], db_text(name), db_text(new_name));
    DB_RUN(db, NULL,
           "UPDATE reviews SET subject = $2 WHERE subject = $1 AND closed_ms IS NULL"
           " AND kind IN ($3, $4)",
           db_text(name), db_text(new_name), db_integer(REASON_POOL_HELD),
           db_integer(REASON_STALLED));
}

static bool rename_pool(struct commit *commit, const struct pool_change *change,
                        struct error *error)
{
    struct pool_state pool = look_up(commit->db, change->name);
    struct pool_state taken = look_up(commit->db, change->new_name);

    if (!is_there(&pool, change->name, error))
        return false;
    if (text_equal(change->name, change->new_name))
        return FAIL(error, "that is its name already");
    if (taken.receipts > 0 || taken.is_renamed)
        return FAIL(error, "pool \"%s\" has a history of its own, and two cannot be merged",
                    change->new_name);
    if (taken.owner != NULL && !text_equal(taken.owner, change->name))
        return FAIL(error, "\"%s\" is a former name of pool \"%s\", and stays reserved for it",
                    change->new_name, taken.owner);
    rewrite_name(commit->db, change->name, change->new_name);
    trail_add(commit, &(struct trail_record){.at_ms = change->now_ms,
                                             .action = "rename_pool",
                                             .subject = change->name,
                                             .detail = change->new_name});
    return true;
}

static bool retire_pool(struct commit *commit, const struct pool_change *change,
                        struct error *error)
{
    struct pool_state pool = look_up(commit->db, change->name);

    if (!is_there(&pool, change->name, error))
        return false;
    if (pool.open > 0)
        return FAIL(error,
                    "it has %lld unfinished receipts; serve it until they are formed or "
                    "cancelled",
                    (long long)pool.open);
    DB_RUN(commit->db, NULL, "UPDATE pools SET is_retired = 1 WHERE name = $1",
           db_text(change->name));
    trail_add(commit, &(struct trail_record){.at_ms = change->now_ms,
                                             .action = "retire_pool",
                                             .subject = change->name});
    return true;
}

/* A node would go on with the names that it read at its start. A file has its lock for this. */
static bool is_alone(struct db *db, struct error *error)
{
    return !db_is_shared(db) || !db_has_company(db) ||
           FAIL(error, "another kvit is using the store; stop every node first");
}

typedef bool pool_edit(struct commit *commit, const struct pool_change *change,
                       struct error *error);

static bool transact(struct commit *commit, pool_edit *edit, const struct pool_change *change,
                     struct error *error)
{
    struct db *db = commit->db;

    db_begin_to(db, DB_WRITE_LONG, &commit->arena);
    int64_t version = schema_version(db);
    if (version == 0)
        return FAIL(error, "there is no store of kvit: %s",
                    db_failure(db) != NULL ? db_failure(db) : "it is empty");
    if (!schema_is_known(version, error) || !schema_is_in_place(db, error) || !is_alone(db, error))
        return false;
    schema_migrate(db, schema_latest());

    /* It counts as a start, so that a backup that is changed here has outlived its seal. */
    db_script(db, "UPDATE installation SET starts = starts + 1");
    return (edit(commit, change, error) || db_failure(db) != NULL) &&
           db_commit(db, error) == DB_FINE;
}

static bool run_offline(pool_edit *edit, const struct pool_change *change, struct error *error)
{
    if (!db_is_url(change->location) && access(change->location, F_OK) != 0)
        return FAIL(error, "%s: %s", change->location, strerror(errno));

    struct db *db = db_open(change->location, true, error);
    if (db == NULL)
        return false;

    struct commit *commit = memory_new(1, sizeof *commit);
    commit->db = db;
    bool is_done = transact(commit, edit, change, error);
    db_close(db);
    commit_free(commit);
    return is_done;
}

bool pool_names_rename(const struct pool_change *change, struct error *error)
{
    return run_offline(rename_pool, change, error);
}

bool pool_names_retire(const struct pool_change *change, struct error *error)
{
    return run_offline(retire_pool, change, error);
}

bool pool_names_read_keys(struct db *db, struct arena *arena, struct map *keys, struct error *error)
{
    struct db_result result;

    db_begin_to(db, DB_READ, arena);
    db_ask(db, &result, "SELECT name, key_name FROM pools WHERE key_name IS NOT NULL");
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);
        const char *name = db_take_text(&row);

        map_add(keys, name, db_take_text(&row));
    }
    return db_commit(db, error) == DB_FINE;
}
