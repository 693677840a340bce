/*
 * The SQLite back end: one file in WAL mode, flushed at every commit.
 *
 * The writer does every write and every checkpoint, and other connections are read-only. SQLite
 * before 3.51.3 can lose commits when two connections write and checkpoint at once.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <sqlite3.h>

#include "base/memory.h"
#include "store/db_backend.h"
#include "store/sqlite_log.h"

enum {
    BUSY_TIMEOUT_MS = 5000,
    CHECKPOINT_PAGES = 8000, /* rarer than by default: each one rewrites the same index pages */
    PAGE_BYTES = 4096,
    SPARE_PAGES = 256,
};

struct file {
    struct db base;
    sqlite3 *connection;
    int lock;             /* a descriptor of the file, or -1 for a reader */
    struct buffer values; /* of the statement being run */
};

/* The cache is small, since a commit that has split a page walks through all of it. */
static const char writer_settings[] = "PRAGMA synchronous = FULL;"
                                      "PRAGMA secure_delete = ON;"
                                      "PRAGMA temp_store = MEMORY;"
                                      "PRAGMA cache_size = -8000;"
                                      "PRAGMA journal_size_limit = 67108864;";

static bool succeeded(struct file *db, int code)
{
    if (code == SQLITE_OK || code == SQLITE_DONE)
        return true;
    db_fail(&db->base, code == SQLITE_CONSTRAINT || code == SQLITE_TOOBIG ? DB_BAD_ROW : DB_FAILED,
            sqlite3_errmsg(db->connection));
    return false;
}

static sqlite3_stmt *prepare(struct file *db, const char *sql)
{
    void **known = db_prepared(&db->base, sql);

    if (*known != NULL)
        return *known;

    /* SQLite would take $2 for a name, and number it by where it first appears. */
    char *text = memory_copy_text(sql);
    for (char *sign = strchr(text, '$'); sign != NULL; sign = strchr(sign, '$'))
        *sign = '?';
    sqlite3_stmt *prepared = NULL;
    if (succeeded(db, sqlite3_prepare_v3(db->connection, text, -1, SQLITE_PREPARE_PERSISTENT,
                                         &prepared, NULL)))
        *known = prepared;
    free(text);
    return prepared;
}

static int bind(sqlite3_stmt *statement, int index, const struct db_value *value)
{
    const void *data = value->bytes.data != NULL ? value->bytes.data : (const void *)"";

    switch (value->type) {
    case DB_NULL:
        return sqlite3_bind_null(statement, index);
    case DB_INTEGER:
        return sqlite3_bind_int64(statement, index, value->integer);
    case DB_TEXT:
        return sqlite3_bind_text64(statement, index, data, value->bytes.size, SQLITE_STATIC,
                                   SQLITE_UTF8);
    case DB_BLOB:
        return sqlite3_bind_blob64(statement, index, data, value->bytes.size, SQLITE_STATIC);
    }
    UNREACHABLE();
}

static struct db_value column(struct arena *arena, sqlite3_stmt *statement, int index)
{
    sqlite3_value *value = sqlite3_column_value(statement, index);
    int type = sqlite3_value_type(value);

    if (type == SQLITE_NULL)
        return (struct db_value){0};
    if (type == SQLITE_INTEGER)
        return db_integer(sqlite3_value_int64(value));

    const void *data = sqlite3_value_blob(value);
    struct bytes copy = arena_copy(arena, bytes_of(data, (size_t)sqlite3_value_bytes(value)));
    return (struct db_value){type == SQLITE_TEXT ? DB_TEXT : DB_BLOB, 0, copy};
}

static void add_row(struct file *db, struct arena *arena, sqlite3_stmt *statement)
{
    for (int i = 0, columns = sqlite3_column_count(statement); i < columns; i++) {
        struct db_value value = column(arena, statement, i);

        buffer_add(&db->values, &value, sizeof value);
    }
}

static void execute(struct file *db, sqlite3_stmt *statement, struct db_result *result)
{
    int columns = sqlite3_column_count(statement), code;
    size_t rows = 0;

    db->values.size = 0;
    for (; (code = sqlite3_step(statement)) == SQLITE_ROW; rows++)
        add_row(db, db->base.arena, statement);
    if (succeeded(db, code) && result != NULL) {
        result->values = (const void *)arena_copy(db->base.arena, buffer_bytes(&db->values)).data;
        result->rows = rows;
        result->columns = (size_t)columns;
        result->changes = sqlite3_changes64(db->connection);
        result->key = sqlite3_last_insert_rowid(db->connection);
    }
    sqlite3_reset(statement);
}

static struct file *file_of(struct db *base)
{
    return CONTAINER_OF(base, struct file, base);
}

static void run(struct db *base, struct db_result *result, const char *sql,
                const struct db_value *values, size_t count)
{
    struct file *db = file_of(base);
    sqlite3_stmt *statement = prepare(db, sql);

    if (statement == NULL)
        return;
    CHECK((size_t)sqlite3_bind_parameter_count(statement) == count);
    for (size_t i = 0; i < count; i++)
        if (!succeeded(db, bind(statement, (int)i + 1, &values[i])))
            return;
    execute(db, statement, result);
}

static bool scan(struct db *base, const char *sql, db_visitor *visit, void *context)
{
    struct file *db = file_of(base);
    sqlite3_stmt *statement = NULL;
    bool goes_on = succeeded(db, sqlite3_prepare_v2(db->connection, sql, -1, &statement, NULL));

    for (int code; goes_on && (code = sqlite3_step(statement)) != SQLITE_DONE;) {
        struct arena row = {0};

        db->values.size = 0;
        if (code == SQLITE_ROW)
            add_row(db, &row, statement);
        goes_on = code == SQLITE_ROW ? visit(context, BUFFER_ITEMS(&db->values, struct db_value))
                                     : succeeded(db, code);
        arena_clear(&row);
    }
    sqlite3_finalize(statement);
    return goes_on;
}

static void script(struct db *base, const char *sql)
{
    succeeded(file_of(base), sqlite3_exec(file_of(base)->connection, sql, NULL, NULL, NULL));
}

static void begin(struct db *base, enum db_purpose purpose)
{
    db_run(base, NULL, purpose == DB_READ ? "BEGIN" : "BEGIN IMMEDIATE", NULL, 0);
}

/* It must not wait for readers, as a checkpoint of this kind otherwise would. */
static void scrub(struct file *db)
{
    sqlite3_busy_timeout(db->connection, 0);
    db->base.needs_scrub =
        sqlite3_wal_checkpoint_v2(db->connection, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL) !=
        SQLITE_OK;
    sqlite3_busy_timeout(db->connection, BUSY_TIMEOUT_MS);
}

static void end(struct db *base)
{
    struct file *db = file_of(base);

    db_run(base, NULL, "COMMIT", NULL, 0);

    /* After some errors SQLite has rolled back by itself. */
    if (!sqlite3_get_autocommit(db->connection))
        sqlite3_exec(db->connection, "ROLLBACK", NULL, NULL, NULL);
    CHECK(sqlite3_get_autocommit(db->connection));
    if (base->needs_scrub)
        scrub(db);
}

/*
 * The lock is on the file itself, so it holds under any name. flock does not touch the POSIX
 * locks that SQLite takes. The WAL and its index get the permissions given here.
 */
static bool lock_file(struct file *db, const char *path, struct error *error)
{
    db->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (db->lock >= 0 && flock(db->lock, LOCK_EX | LOCK_NB) == 0)
        return true;
    return FAIL(error, "%s", errno == EWOULDBLOCK ? "another kvit is using it" : strerror(errno));
}

/*
 * After a failed flush Linux can show pages that it will never write. A commit recovered from those
 * would break the log at the next power cut, and take every later one with it. So the log that a
 * killed process has left is flushed and dropped from the cache, and SQLite reads it from the disk.
 */
static bool uncache_log(const char *full_path, struct error *error)
{
    struct buffer name = {0};

    buffer_format(&name, "%s-wal", full_path);
    int log = open(buffer_text(&name), O_RDWR | O_CLOEXEC), code = errno;
    buffer_clear(&name);
    if (log >= 0) {
        code = fdatasync(log) == 0 ? posix_fadvise(log, 0, 0, POSIX_FADV_DONTNEED) : errno;
        close(log);
    }
    return code == 0 || code == ENOENT || FAIL(error, "its log: %s", strerror(code));
}

static int note_wal_mode(void *is_wal, int count, char **values, char **names)
{
    (void)names;
    *(bool *)is_wal = count == 1 && text_equal(values[0], "wal");
    return SQLITE_OK;
}

/*
 * Called after each commit. A checkpoint can need as much new space as the WAL holds, so a WAL
 * that was let fill the disk could never be emptied. One that fails is tried again next time.
 */
static int checkpoint_if_due(void *context, sqlite3 *connection, const char *name, int pages)
{
    const struct file *db = context;
    struct statvfs disk;
    bool is_tight = fstatvfs(db->lock, &disk) == 0 &&
                    disk.f_bavail * disk.f_frsize / PAGE_BYTES < 2 * (uint64_t)pages + SPARE_PAGES;

    if (is_tight || pages >= CHECKPOINT_PAGES)
        sqlite3_wal_checkpoint_v2(connection, name,
                                  is_tight ? SQLITE_CHECKPOINT_TRUNCATE : SQLITE_CHECKPOINT_PASSIVE,
                                  NULL, NULL);
    return SQLITE_OK;
}

static bool connect_file(struct file *db, const char *path, struct error *error)
{
    int mode = (db->lock >= 0 ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY) | SQLITE_OPEN_NOMUTEX;
    bool is_wal = db->lock < 0;

    /* Without this every allocation takes a global mutex. It only works before the first use. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);

    /* A full path is always a file: never ":memory:", and never a URI with options. */
    char *full_path = realpath(path, NULL);
    if (full_path == NULL)
        return FAIL(error, "%s", strerror(errno));
    bool may_open = db->lock < 0 || uncache_log(full_path, error);
    if (may_open)
        succeeded(db, sqlite3_open_v2(full_path, &db->connection, mode, sqlite_log_vfs()));
    free(full_path);
    if (!may_open)
        return false;

    if (db->base.fault == DB_FINE) {
        sqlite3_busy_timeout(db->connection, BUSY_TIMEOUT_MS);

        /* Or a statement is prepared anew at each run, if a value might suit a partial index. */
        succeeded(db, sqlite3_db_config(db->connection, SQLITE_DBCONFIG_ENABLE_QPSG, 1, (int *)0));
    }
    if (db->base.fault == DB_FINE && db->lock >= 0) {
        succeeded(db, sqlite3_exec(db->connection, "PRAGMA journal_mode = WAL", note_wal_mode,
                                   &is_wal, NULL));
        db_script(&db->base, writer_settings);
        sqlite3_wal_hook(db->connection, checkpoint_if_due, db);
    }
    if (db->base.fault != DB_FINE)
        return FAIL(error, "%s", db->base.error.text);
    return is_wal || FAIL(error, "its file system does not support SQLite's WAL mode");
}

static void release(struct db *base)
{
    struct file *db = file_of(base);

    for (size_t i = 0; i < DB_STATEMENTS_MAX; i++)
        sqlite3_finalize(base->statements[i].prepared);
    CHECK(sqlite3_close(db->connection) == SQLITE_OK);
    if (db->lock >= 0)
        close(db->lock);
    buffer_clear(&db->values);
    free(db);
}

struct db *db_sqlite_open(const struct db_options *options, struct error *error)
{
    static const struct db_backend backend = {
        .begin = begin, .run = run, .script = script, .end = end, .release = release, .scan = scan};
    struct file *db = memory_new(1, sizeof *db);

    db->base = (struct db){.backend = &backend, .is_writer = options->is_writer};
    db->lock = -1;
    if ((!options->is_writer || lock_file(db, options->location, error)) &&
        connect_file(db, options->location, error))
        return &db->base;
    release(&db->base);
    return NULL;
}
