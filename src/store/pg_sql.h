/*
 * The store's SQL as PostgreSQL is given it. This reads only the project's own literals, whose
 * keywords are in capitals, and leaves alone what it does not recognise.
 *
 * A server spends more on starting a statement than on one row. So the runs of one statement are
 * merged into a single run over arrays, where its shape shows that the effect is the same.
 */
#pragma once

#include "store/db.h"

enum { PG_NAME_SIZE = 64, PG_PARAMETERS_MAX = 64 };

enum pg_verb { PG_OTHER, PG_SELECT, PG_INSERT, PG_UPDATE, PG_DELETE };

enum pg_merging {
    PG_MERGE_NEVER,
    PG_MERGE_ALWAYS,
    PG_MERGE_BLIND,  /* if nobody asks what each run did */
    PG_MERGE_BY_KEY, /* $1 tells a run's rows from the others', if no two runs have the same */
};

struct pg_shape {
    enum pg_verb verb;
    enum pg_merging merging;
    bool returns;             /* it writes, and has a RETURNING of its own */
    char table[PG_NAME_SIZE]; /* that it writes */
    char key[PG_NAME_SIZE];   /* the column that $1 is, with PG_MERGE_BY_KEY */
};

struct pg_shape pg_sql_shape(const char *sql);
bool pg_sql_mentions(const char *sql, const char *word);

/* One of the ways in which a statement is prepared. It has no padding, and is compared whole. */
struct pg_form {
    bool is_merged, has_results;
    uint8_t types[PG_PARAMETERS_MAX]; /* enum db_type */
};

/*
 * A parameter that is NULL in every run has no type to declare, so it is written as NULL and the
 * others are numbered anew.
 *
 * With results, an INSERT returns `generated`, its table's generated key if there is one, and then
 * the shape's key. Any other merged statement returns first the number of the run, from 1.
 */
void pg_sql_write(struct buffer *out, const char *sql, const struct pg_shape *shape,
                  const struct pg_form *form, const char *generated);

/* Translates the declarations of tables. */
void pg_sql_write_script(struct buffer *out, const char *sql);
