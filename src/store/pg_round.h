/*
 * The statements of one round: queued, merged, sent in one pipeline and answered in one trip.
 *
 * A run joins an earlier run of its statement unless something between them writes a table that
 * the other mentions. That is sound because the store has no triggers, views or foreign keys.
 */
#pragma once

#include "store/db_backend.h"
#include "store/pg_link.h"
#include "store/pg_sql.h"

enum { PG_TABLES_MAX = 64 };

struct pg_table {
    const char *name;
    int64_t deleted; /* rows, for its owner to count down */
};

/* Zeroed but for the first two. */
struct pg_round {
    struct db *db;
    struct pg_link *link;

    struct arena lasting; /* statements, their forms and the tables' names */
    struct pg_table tables[PG_TABLES_MAX];
    size_t table_count;
    unsigned form_count;

    struct arena passing;  /* the runs of this round */
    struct buffer batches; /* struct batch */
    struct buffer scratch;
    bool has_missed_lock; /* a statement gave up waiting for one; for the owner to reset */
};

void pg_round_clear(struct pg_round *round);

void pg_round_add(struct pg_round *round, struct db_result *result, const char *sql,
                  const struct db_value *values, size_t count);

/* Fills the results, and leaves the round empty. After a fault it only does the latter. */
void pg_round_finish(struct pg_round *round);

/* A result's values, row after row. NULL, having set the fault, if one cannot be read. */
const struct db_value *pg_round_values(struct pg_round *round, struct arena *arena,
                                       const PGresult *result);

/* Sets the fault if the result is an error, or is NULL because the link is down. */
bool pg_round_check(struct pg_round *round, const PGresult *result);

/* NULL if no statement has written to it. */
struct pg_table *pg_round_table(struct pg_round *round, const char *name);
