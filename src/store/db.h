/*
 * The database, as thinly as the store can use it. All SQL and all logic lie above this header.
 *
 * It is shaped for a server as much as for a file. db_run only queues a statement, and its result
 * may be read after the next db_sync. So code that runs a statement for each of many rows and
 * then syncs once costs a back end one round trip.
 *
 * Errors are sticky. After the first, statements do nothing and their results are empty, and
 * db_commit fails; callers need only be safe with empty results.
 *
 * The same SQL must run on SQLite and on PostgreSQL: docs/contributing.md has the rules.
 */
#pragma once

#include "base/arena.h"
#include "base/text.h"

struct db;

enum db_type { DB_NULL, DB_INTEGER, DB_TEXT, DB_BLOB };

struct db_value {
    enum db_type type;
    int64_t integer;
    struct bytes bytes; /* in a result, followed by a NUL */
};

struct db_result {
    const struct db_value *values;
    size_t rows, columns;
    int64_t changes; /* rows written */
    int64_t key;     /* of the row inserted */
    const uint64_t *round;
    uint64_t run_in_round;
};

enum db_fault {
    DB_FINE,
    DB_BAD_ROW, /* one statement's data was refused, and the transaction surely did not commit */
    DB_FAILED,  /* anything else; a commit that fails so may yet have happened */
};

/* Whether the location is the URL of a PostgreSQL database, and not the path of a SQLite file. */
bool db_is_url(const char *location);

struct db_options {
    const char *location;
    bool is_writer; /* it creates a file if need be, and keeps other processes out of it */

    /* Only for a server. */
    int64_t lease_ms;        /* every wait ends well within it; 0 for waits without end */
    const struct db *leader; /* for a reader: the writer whose server it must keep to, or NULL */
};

/* NULL on failure. */
struct db *db_open_with(const struct db_options *options, struct error *error);
void db_close(struct db *db);

static inline struct db *db_open(const char *location, bool is_writer, struct error *error)
{
    return db_open_with(&(struct db_options){location, is_writer}, error);
}

/* Whether other processes may be writing to it. Then db_shared.h applies. */
bool db_is_shared(const struct db *db);

enum db_purpose {
    DB_READ,       /* sees one snapshot throughout */
    DB_WRITE,      /* runs alone among all the writes of all processes */
    DB_WRITE_LONG, /* likewise, and its statements may take any time */
};

/* Results are allocated in `arena` until the transaction ends. */
void db_begin_to(struct db *db, enum db_purpose purpose, struct arena *arena);

/* To write on a writer, and to read on a reader. */
void db_begin(struct db *db, struct arena *arena);

/* Returns once the transaction is on disk. On a fault it has been rolled back. */
MUST_USE enum db_fault db_commit(struct db *db, struct error *error);

/*
 * `sql` must be a literal, with parameters $1, $2…: it is prepared once and known by its address.
 * `result` may be NULL, and must not move before the sync.
 */
void db_run(struct db *db, struct db_result *result, const char *sql, const struct db_value *values,
            size_t count);
void db_sync(struct db *db);

/* `values` last for the call. It returns false to end the scan, and that fails the transaction. */
typedef bool db_visitor(void *context, const struct db_value *values);

/* Syncs, and hands over a query's rows one by one, in memory that does not grow with their count.
 */
void db_scan(struct db *db, const char *sql, db_visitor *visit, void *context);

/*
 * After this transaction, or the first later one that no reader is in the way of, a file's log
 * keeps nothing that has been deleted. A server's files are its own affair.
 */
void db_scrub(struct db *db);

/* What has failed the transaction as of the last sync, or NULL. */
const char *db_failure(const struct db *db);

/* Several statements without parameters or results. Tables are declared in SQLite's words. */
void db_script(struct db *db, const char *sql);

#define DB_RUN(db, result, sql, ...)                                                               \
    db_run(db, result, sql, (const struct db_value[]){__VA_ARGS__},                                \
           sizeof((const struct db_value[]){__VA_ARGS__}) / sizeof(struct db_value))

/* A run and a sync, for work that is not done row after row. */
#define DB_ASK(db, result, sql, ...) (DB_RUN(db, result, sql, __VA_ARGS__), db_sync(db))

/* Syncs, unless that has been done since the statement was run. */
static inline void db_await(struct db *db, const struct db_result *result)
{
    if (*result->round == result->run_in_round)
        db_sync(db);
}

/* A run and a sync of a statement without parameters. */
static inline void db_ask(struct db *db, struct db_result *result, const char *sql)
{
    db_run(db, result, sql, NULL, 0);
    db_sync(db);
}

static inline struct db_value db_integer(int64_t integer)
{
    return (struct db_value){DB_INTEGER, integer, {0}};
}

/* 0 is NULL. */
static inline struct db_value db_key(int64_t key)
{
    return (struct db_value){key == 0 ? DB_NULL : DB_INTEGER, key, {0}};
}

static inline struct db_value db_blob(const void *data, size_t size)
{
    return (struct db_value){DB_BLOB, 0, {data, size}};
}

/* NULL and "" are NULL. */
static inline struct db_value db_text(const char *text)
{
    if (text == NULL || text[0] == '\0')
        return (struct db_value){0};
    return (struct db_value){DB_TEXT, 0, bytes_of_text(text)};
}

/* Reading a result. NULL reads as 0, as a NULL text, or as no bytes. */

struct db_row {
    const struct db_value *next, *end;
};

static inline const struct db_result *db_synced(const struct db_result *result)
{
    CHECK(*result->round > result->run_in_round);
    return result;
}

static inline size_t db_rows(const struct db_result *result)
{
    return db_synced(result)->rows;
}

static inline struct db_row db_row(const struct db_result *result, size_t index)
{
    CHECK(index < db_rows(result));
    const struct db_value *first = result->values + index * result->columns;
    return (struct db_row){first, first + result->columns};
}

static inline const struct db_value *db_take(struct db_row *row)
{
    CHECK(row->next < row->end);
    return row->next++;
}

static inline int64_t db_take_integer(struct db_row *row)
{
    return db_take(row)->integer;
}

static inline const char *db_take_text(struct db_row *row)
{
    return (const char *)db_take(row)->bytes.data;
}

/* Leaves `field` as it is if the value is NULL. */
static inline void db_take_fixed(struct db_row *row, void *field, size_t size)
{
    struct bytes bytes = db_take(row)->bytes;

    if (bytes.size == size)
        memcpy(field, bytes.data, size);
}

/* The first value of the first row, or 0. */
static inline int64_t db_first_integer(const struct db_result *result)
{
    return db_rows(result) == 0 ? 0 : result->values[0].integer;
}
