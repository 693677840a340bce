/* What the back ends have in common: the choice between them, rounds, and sticky errors. */
#include "store/db_backend.h"

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

bool db_is_url(const char *location)
{
    return starts_with(location, "postgresql://") || starts_with(location, "postgres://");
}

struct db *db_open_with(const struct db_options *options, struct error *error)
{
    return db_is_url(options->location) ? db_postgres_open(options, error)
                                        : db_sqlite_open(options, error);
}

void db_close(struct db *db)
{
    if (db != NULL)
        db->backend->release(db);
}

bool db_is_shared(const struct db *db)
{
    return db->backend->is_shared;
}

void **db_prepared(struct db *db, const char *sql)
{
    size_t index = (uintptr_t)sql % DB_STATEMENTS_MAX;

    for (size_t tries = 0; db->statements[index].sql != sql && db->statements[index].sql != NULL;
         tries++) {
        CHECK(tries < DB_STATEMENTS_MAX);
        index = (index + 1) % DB_STATEMENTS_MAX;
    }
    db->statements[index].sql = sql;
    return &db->statements[index].prepared;
}

void db_fail(struct db *db, enum db_fault fault, const char *text)
{
    if (db->fault != DB_FINE)
        return;
    db->fault = fault;
    TEXT_COPY(db->error.text, text);
}

void db_begin_to(struct db *db, enum db_purpose purpose, struct arena *arena)
{
    CHECK(db->is_writer || purpose == DB_READ);
    db->arena = arena;
    db->backend->begin(db, purpose);
}

void db_begin(struct db *db, struct arena *arena)
{
    db_begin_to(db, db->is_writer ? DB_WRITE : DB_READ, arena);
}

void db_run(struct db *db, struct db_result *result, const char *sql, const struct db_value *values,
            size_t count)
{
    if (result != NULL)
        *result = (struct db_result){.round = &db->round, .run_in_round = db->round};
    if (db->fault == DB_FINE)
        db->backend->run(db, result, sql, values, count);
}

void db_sync(struct db *db)
{
    if (db->fault == DB_FINE && db->backend->sync != NULL)
        db->backend->sync(db);
    db->round++;
}

void db_script(struct db *db, const char *sql)
{
    if (db->fault == DB_FINE)
        db->backend->script(db, sql);
}

void db_scan(struct db *db, const char *sql, db_visitor *visit, void *context)
{
    db_sync(db);
    if (db->fault == DB_FINE && !db->backend->scan(db, sql, visit, context))
        db_fail(db, DB_FAILED, "a scan was cut short");
}

void db_scrub(struct db *db)
{
    db->needs_scrub = true;
}

const char *db_failure(const struct db *db)
{
    return db->fault == DB_FINE ? NULL : db->error.text;
}

enum db_fault db_commit(struct db *db, struct error *error)
{
    db->backend->end(db);

    enum db_fault fault = db->fault;
    if (fault != DB_FINE)
        *error = db->error;
    db->fault = DB_FINE;
    db->arena = NULL;
    db->round++;
    return fault;
}
