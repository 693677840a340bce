/* What is particular to the SQLite back end. It is watched through the library's own hooks. */
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <sqlite3.h>

#include "base/memory.h"
#include "store/db.h"
#include "unit.h"

struct bench {
    char folder[32], path[48], log_path[48];
    struct arena arena;
    struct db *writer, *reader;
    struct error error;
};

static sqlite3 *newest_connection;

static int note_connection(sqlite3 *connection, char **error, const void *routines)
{
    newest_connection = connection;
    return SQLITE_OK;
}

/* How SQLite can be built, for all files: see SQLITE_POWERSAFE_OVERWRITE. */
static int is_powersafe;
static sqlite3_vfs *system_vfs;

static int open_as_built(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
                         int *granted)
{
    int code = system_vfs->xOpen(system_vfs, name, file, flags, granted);

    if (code == SQLITE_OK)
        file->pMethods->xFileControl(file, SQLITE_FCNTL_POWERSAFE_OVERWRITE, &is_powersafe);
    return code;
}

static int register_vfs(void **state)
{
    static sqlite3_vfs vfs;

    system_vfs = sqlite3_vfs_find(NULL);
    vfs = *system_vfs;
    vfs.zName = "as_built";
    vfs.xOpen = open_as_built;
    return sqlite3_vfs_register(&vfs, true);
}

static int open_bench(void **state)
{
    struct bench *b = *state = memory_new(1, sizeof *b);

    TEXT_COPY(b->folder, "/tmp/kvit-test-XXXXXX");
    assert_non_null(mkdtemp(b->folder));
    TEXT_FORMAT(b->path, "%s/db", b->folder);
    TEXT_FORMAT(b->log_path, "%s/db-wal", b->folder);
    assert_int_equal(sqlite3_auto_extension((void (*)(void))note_connection), SQLITE_OK);
    assert_non_null(b->writer = db_open(b->path, true, &b->error));
    db_begin(b->writer, &b->arena);
    db_script(b->writer, "CREATE TABLE things (id INTEGER PRIMARY KEY, kind INTEGER, data BLOB);"
                         "CREATE INDEX rare_things ON things (id) WHERE kind = 80");
    assert_int_equal(db_commit(b->writer, &b->error), DB_FINE);
    assert_non_null(b->reader = db_open(b->path, false, &b->error));
    return 0;
}

static int set_up(void **state)
{
    is_powersafe = true;
    return open_bench(state);
}

static int set_up_padding(void **state)
{
    is_powersafe = false;
    return open_bench(state);
}

static int tear_down(void **state)
{
    struct bench *b = *state;

    db_close(b->reader);
    db_close(b->writer);
    assert_int_equal(unlink(b->path), 0);
    assert_int_equal(rmdir(b->folder), 0);
    arena_clear(&b->arena);
    free(b);
    return 0;
}

static int64_t count_things(struct bench *b, int64_t kind)
{
    struct db_result count;

    db_begin(b->reader, &b->arena);
    DB_ASK(b->reader, &count, "SELECT count(*) FROM things WHERE kind = $1", db_integer(kind));
    assert_int_equal(db_commit(b->reader, &b->error), DB_FINE);
    return db_first_integer(&count);
}

static void a_statement_is_prepared_once_whatever_its_values(void **state)
{
    sqlite3_stmt *statement = NULL;
    int runs = 0;

    for (int64_t kind = 78; kind < 83; kind++)
        count_things(*state, kind);
    while ((statement = sqlite3_next_stmt(newest_connection, statement)) != NULL) {
        assert_int_equal(sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_REPREPARE, false), 0);
        runs += sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_RUN, false);
    }
    assert_true(runs >= 5);
}

static void insert_things(struct bench *b, int64_t kind, int count)
{
    for (int i = 0; i < count; i++)
        DB_RUN(b->writer, NULL, "INSERT INTO things (kind, data) VALUES ($1, zeroblob(3000))",
               db_integer(kind));
}

static enum db_fault add_things(struct bench *b, int64_t kind, int count)
{
    db_begin(b->writer, &b->arena);
    insert_things(b, kind, count);
    return db_commit(b->writer, &b->error);
}

/* The log's writes are gathered, so the call that fails is not the one that brought the bytes. */
static void a_log_that_cannot_grow_fails_the_commit_wherever_it_ends(void **state)
{
    enum { THINGS = 40, STEP_BYTES = 9001 };
    struct bench *b = *state;
    struct rlimit usual;
    struct stat log;
    int64_t failures = 0;

    assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_int_equal(stat(b->log_path, &log), 0);
    for (struct rlimit tight = {(rlim_t)log.st_size, usual.rlim_max};; failures++) {
        tight.rlim_cur += STEP_BYTES;
        assert_int_equal(setrlimit(RLIMIT_FSIZE, &tight), 0);
        enum db_fault fault = add_things(b, 1, THINGS);
        assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);

        assert_int_equal(count_things(b, 1), fault == DB_FINE ? THINGS : 0);
        if (fault == DB_FINE)
            break;
        assert_int_equal(fault, DB_FAILED);
    }
    assert_true(failures >= THINGS * 3000 / STEP_BYTES);
}

static void a_commit_that_is_padded_beyond_its_flush_is_whole_for_a_reader(void **state)
{
    for (int64_t count = 1; count <= 20; count++) {
        assert_int_equal(add_things(*state, 1, 1), DB_FINE);
        assert_int_equal(count_things(*state, 1), count);
    }
}

/* SQLite then writes pages before the commit, reads them back, and writes over them. */
static void transactions_larger_than_the_cache_commit_or_roll_back_whole(void **state)
{
    enum { THINGS = 101 };
    struct bench *b = *state;
    struct db_result check;

    for (int64_t round = 1; round <= 4; round++) {
        bool is_kept = round % 2 == 0;

        db_begin(b->writer, &b->arena);
        db_script(b->writer, "PRAGMA cache_size = 10");
        insert_things(b, 1, THINGS);
        db_script(b->writer, "UPDATE things SET kind = 80 WHERE kind = 1");
        insert_things(b, 2, THINGS);
        if (!is_kept)
            db_script(b->writer, "INSERT INTO things (id) VALUES (1)");
        assert_int_equal(db_commit(b->writer, &b->error), is_kept ? DB_FINE : DB_BAD_ROW);
        assert_int_equal(count_things(b, 80), round / 2 * THINGS);
        assert_int_equal(count_things(b, 2), round / 2 * THINGS);
    }
    db_begin(b->reader, &b->arena);
    db_ask(b->reader, &check, "SELECT integrity_check = 'ok' FROM pragma_integrity_check");
    assert_int_equal(db_commit(b->reader, &b->error), DB_FINE);
    assert_int_equal(db_first_integer(&check), 1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_statement_is_prepared_once_whatever_its_values),
        TEST(a_log_that_cannot_grow_fails_the_commit_wherever_it_ends),
        TEST(transactions_larger_than_the_cache_commit_or_roll_back_whole),
        cmocka_unit_test_setup_teardown(
            a_commit_that_is_padded_beyond_its_flush_is_whole_for_a_reader, set_up_padding,
            tear_down),
    };

    return cmocka_run_group_tests(tests, register_vfs, NULL);
}
