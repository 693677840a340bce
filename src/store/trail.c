#include "store/trail.h"

#include "store/commit.h"

#define TRAIL_COLUMNS "at_ms, operator, action, review, review_version, subject, detail, comment"

void trail_add(struct commit *commit, const struct trail_record *record)
{
    DB_RUN(commit->db, NULL,
           "INSERT INTO trail (" TRAIL_COLUMNS ") VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
           db_integer(record->at_ms), db_text(record->operator_name), db_text(record->action),
           db_key(record->review), db_key(record->review_version), db_text(record->subject),
           db_text(record->detail), db_text(record->comment));
}

#define IN_ORDER(query, condition)                                                                 \
    ((query)->page.is_newest_first ? "SELECT id, " TRAIL_COLUMNS " FROM trail WHERE " condition    \
                                     " AND id < $1 ORDER BY id DESC LIMIT $2"                      \
                                   : "SELECT id, " TRAIL_COLUMNS " FROM trail WHERE " condition    \
                                     " AND id > $1 ORDER BY id LIMIT $2")

static const char *sql_of(const struct trail_query *query)
{
    return query->review == 0 ? IN_ORDER(query, "$3 = 0") : IN_ORDER(query, "review = $3");
}

static void list(struct commit *commit, struct job *base)
{
    struct trail_query *query = CONTAINER_OF(base, struct trail_query, job);
    struct db_result result;

    DB_ASK(commit->db, &result, sql_of(query), db_integer(page_edge(&query->page)),
           db_integer((int64_t)query->page.limit + 1), db_integer(query->review));
    query->count = page_close(&query->page, &result);

    struct trail_record *records = arena_new(&commit->arena, query->count, sizeof *records);
    for (size_t i = 0; i < query->count; i++) {
        struct db_row row = db_row(&result, i);

        records[i].id = db_take_integer(&row);
        records[i].at_ms = db_take_integer(&row);
        records[i].operator_name = db_take_text(&row);
        records[i].action = db_take_text(&row);
        records[i].review = db_take_integer(&row);
        records[i].review_version = db_take_integer(&row);
        records[i].subject = db_take_text(&row);
        records[i].detail = db_take_text(&row);
        records[i].comment = db_take_text(&row);
    }
    query->records = records;
}

void store_list_trail(struct store *store, struct trail_query *query)
{
    static const struct job_kind kind = {.is_query = true, .run = list};

    store_submit(store, &query->job, &kind);
}
