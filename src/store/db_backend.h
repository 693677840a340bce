/* What db.c asks of a back end. Nothing above db.h includes this. */
#pragma once

#include "store/db.h"

enum { DB_STATEMENTS_MAX = 1021 };

/* A member of each back end's own state. */
struct db {
    const struct db_backend *backend;
    bool is_writer, needs_scrub;
    struct arena *arena; /* of the transaction */
    uint64_t round;
    enum db_fault fault;
    struct error error;
    struct {
        const char *sql;
        void *prepared;
    } statements[DB_STATEMENTS_MAX];
};

/* `run`, `sync`, `script` and `scan` are not called after a fault. */
struct db_backend {
    bool is_shared;
    void (*begin)(struct db *db, enum db_purpose purpose);
    void (*run)(struct db *db, struct db_result *result, const char *sql,
                const struct db_value *values, size_t count);
    void (*sync)(struct db *db); /* NULL if `run` does not queue */
    void (*script)(struct db *db, const char *sql);
    void (*end)(struct db *db); /* commits, or after a fault rolls back */
    void (*release)(struct db *db);
    bool (*scan)(struct db *db, const char *sql, db_visitor *visit,
                 void *context); /* false if ended */
};

/* Where the back end keeps what it has made of a statement. It holds NULL at first. */
void **db_prepared(struct db *db, const char *sql);

/* Only the first fault of a transaction is kept. */
void db_fail(struct db *db, enum db_fault fault, const char *text);

struct db *db_sqlite_open(const struct db_options *options, struct error *error);
struct db *db_postgres_open(const struct db_options *options, struct error *error);
