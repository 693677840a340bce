#include "store/backup.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"

static void write_seal(struct db *db, struct checksum checksum, int64_t now_ms)
{
    db_script(db, "CREATE TABLE " COPY_SEAL_TABLE " (made_ms INTEGER, starts INTEGER,"
                  " row_count INTEGER, low_sum INTEGER, high_sum INTEGER)");
    DB_RUN(db, NULL,
           "INSERT INTO " COPY_SEAL_TABLE " SELECT $1, starts, $2, $3, $4 FROM installation",
           db_integer(now_ms), db_integer(checksum.rows), db_integer((int64_t)checksum.sums[0]),
           db_integer((int64_t)checksum.sums[1]));
}

bool backup_write(const char *location, const char *path, int64_t now_ms,
                  struct copy_watcher watcher, struct error *error)
{
    /* The seal is of the rows as they were read, so whoever checks it checks the copy as well. */
    struct copy *copy = copy_open(location, false, path, watcher, error);
    bool is_done = copy != NULL && copy_run(copy, error) && copy_detach(copy, true, error);
    if (is_done)
        write_seal(copy_target(copy), copy_checksum(copy), now_ms);
    is_done = is_done && copy_commit(copy, error);
    copy_free(copy);
    return is_done;
}

static bool check_structure(struct db *db, struct error *error)
{
    struct db_result result;

    db_ask(db, &result, "PRAGMA integrity_check(1)");
    if (db_rows(&result) == 0)
        return FAIL(error, "it is damaged: %s", db_failure(db));

    struct db_row row = db_row(&result, 0);
    const char *verdict = db_take_text(&row);
    return text_equal(verdict, "ok") || FAIL(error, "it is damaged: %s", verdict);
}

static bool check_seal(struct db *db, struct checksum found, struct backup_facts *facts,
                       struct error *error)
{
    struct db_result result;

    db_ask(db, &result, "SELECT 1 FROM sqlite_schema WHERE name = '" COPY_SEAL_TABLE "'");
    if (db_rows(&result) > 0)
        db_ask(db, &result,
               "SELECT made_ms, row_count, low_sum, high_sum FROM " COPY_SEAL_TABLE
               " JOIN installation USING (starts)");
    if (db_rows(&result) == 0)
        return true;

    struct db_row row = db_row(&result, 0);
    facts->made_ms = db_take_integer(&row);
    if (db_take_integer(&row) != found.rows || (uint64_t)db_take_integer(&row) != found.sums[0] ||
        (uint64_t)db_take_integer(&row) != found.sums[1])
        return FAIL(error, "it is damaged: its rows are not those that it was sealed with");
    return true;
}

static bool inspect(struct copy *copy, struct backup_facts *facts, struct error *error)
{
    struct db *db = copy_source(copy);
    struct db_result result;

    if (!copy_run(copy, error) || !check_structure(db, error) ||
        !check_seal(db, copy_checksum(copy), facts, error))
        return false;
    db_ask(db, &result,
           "SELECT sum(queued + sent + review + done + failed + cancelled) FROM pools");
    facts->receipts = db_first_integer(&result);
    facts->rows = copy_checksum(copy).rows;
    return db_failure(db) == NULL || FAIL(error, "it is damaged: %s", db_failure(db));
}

bool backup_verify(const char *path, struct copy_watcher watcher, struct backup_facts *facts,
                   struct error *error)
{
    struct copy *copy = copy_open(path, false, NULL, watcher, error);

    *facts = (struct backup_facts){0};
    bool is_sound = copy != NULL && inspect(copy, facts, error);
    copy_free(copy);
    return is_sound;
}

bool backup_sync_folder(const char *path, struct error *error)
{
    char *name = memory_copy_text(path);
    int folder = open(dirname(name), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool is_synced = (folder >= 0 && fsync(folder) == 0) ||
                     FAIL(error, "cannot flush the folder of %s: %s", path, strerror(errno));

    if (folder >= 0)
        close(folder);
    free(name);
    return is_synced;
}

void backup_remove(const char *path)
{
    static const char *const suffixes[] = {"-wal", "-shm", "-journal", ""};
    struct arena arena = {0};

    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        unlink(arena_format(&arena, "%s%s", path, suffixes[i]));
    arena_clear(&arena);
}
