#include "store/collation.h"

#include <sqlite3.h>
#include <stdlib.h>

#include "base/memory.h"

enum { SPREADSHEET_DIGITS = 15 }; /* that it keeps of a number */

struct collation {
    sqlite3 *connection;
    sqlite3_stmt *add; /* of an order, and later of a receipt */
    struct error error;
};

#define HELD_COLUMNS                                                                               \
    "h.pool, h.external_id, h.id, h.accepted_s, h.kopecks, h.operation, h.is_correction, h.state"
#define HELD_AS_LISTED "h.pool = l.pool AND h.external_id = l.external_id"

/* Nothing is ever committed or rolled back: the file goes with the connection. */
static const char beginning[] =
    "PRAGMA temp_store = FILE; PRAGMA journal_mode = OFF; PRAGMA cache_size = -8000; BEGIN;"
    "CREATE TABLE listed (line INTEGER PRIMARY KEY, pool, external_id, kopecks, operation);"
    "CREATE TABLE held (pool, external_id, id, accepted_s, kopecks, operation, is_correction,"
    " state, needs_order, PRIMARY KEY (pool, external_id)) WITHOUT ROWID";

const char *collation_failure(const struct collation *collation)
{
    return collation->error.text[0] != '\0' ? collation->error.text : NULL;
}

static void check(struct collation *collation, int code)
{
    if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE &&
        collation_failure(collation) == NULL)
        TEXT_COPY(collation->error.text, sqlite3_errmsg(collation->connection));
}

static void run(struct collation *collation, const char *script)
{
    if (collation_failure(collation) == NULL)
        check(collation, sqlite3_exec(collation->connection, script, NULL, NULL, NULL));
}

/* NULL after a failure. */
static sqlite3_stmt *prepare(struct collation *collation, const char *sql)
{
    sqlite3_stmt *statement = NULL;

    if (collation_failure(collation) == NULL)
        check(collation, sqlite3_prepare_v2(collation->connection, sql, -1, &statement, NULL));
    return statement;
}

static bool step(struct collation *collation, sqlite3_stmt *statement)
{
    int code = collation_failure(collation) == NULL ? sqlite3_step(statement) : SQLITE_DONE;

    check(collation, code);
    return code == SQLITE_ROW;
}

static const char *text_at(sqlite3_stmt *statement, int column)
{
    return (const char *)sqlite3_column_text(statement, column);
}

/*
 * What is left of an id that a spreadsheet has taken for a number: 007, 7.0 and 7 are alike, and
 * so are 1 000 and 1000. NULL if it is no number.
 */
static void as_number(sqlite3_context *context, int count, sqlite3_value **values)
{
    const char *id = (const char *)sqlite3_value_text(values[count - 1]);
    struct buffer digits = {0};

    for (id += strspn(id, "'0"); *id != '\0'; id++) {
        if (*id >= '0' && *id <= '9')
            buffer_add_byte(&digits, digits.size < SPREADSHEET_DIGITS ? (uint8_t)*id : '0');
        else if (strchr(".,", *id) != NULL && strlen(id) <= 3 && id[1 + strspn(id + 1, "0")] == 0)
            id += strlen(id) - 1;
        else if (strchr(" ,\u00A0\u202F", *id) == NULL)
            break;
    }
    if (*id == '\0')
        sqlite3_result_text(context, buffer_text(&digits), -1, SQLITE_TRANSIENT);
    buffer_clear(&digits);
}

struct collation *collation_new(void)
{
    struct collation *collation = memory_new(1, sizeof *collation);

    check(collation, sqlite3_open_v2("", &collation->connection,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL));
    check(collation,
          sqlite3_create_function(collation->connection, "as_number", 1,
                                  SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, as_number, NULL, NULL));
    run(collation, beginning);
    collation->add = prepare(collation, "INSERT INTO listed VALUES (?3, ?1, ?2, ?4, ?5)");
    return collation;
}

void collation_free(struct collation *collation)
{
    if (collation == NULL)
        return;
    sqlite3_finalize(collation->add);
    sqlite3_close(collation->connection);
    free(collation);
}

/* The numbers are the statement's last parameters. */
static void add(struct collation *collation, int64_t pool, const char *external_id,
                const int64_t *numbers, int count)
{
    int first = sqlite3_bind_parameter_count(collation->add) - count + 1;

    sqlite3_bind_int64(collation->add, 1, pool);
    sqlite3_bind_text(collation->add, 2, external_id, -1, SQLITE_STATIC);
    for (int i = 0; i < count; i++)
        sqlite3_bind_int64(collation->add, first + i, numbers[i]);
    step(collation, collation->add);
    sqlite3_reset(collation->add);
}

void collation_add_order(struct collation *collation, const struct collated_order *order)
{
    const int64_t numbers[] = {order->line, order->kopecks, order->operation};

    add(collation, order->pool, order->external_id, numbers, COUNT_OF(numbers));
}

void collation_end_orders(struct collation *collation)
{
    sqlite3_finalize(collation->add);
    run(collation, "CREATE INDEX listed_by_id ON listed (pool, external_id)");
    collation->add = prepare(collation, "REPLACE INTO held VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)");
}

void collation_add_receipt(struct collation *collation, const struct collated_receipt *receipt)
{
    const int64_t numbers[] = {receipt->accepted_s,    receipt->kopecks, receipt->operation,
                               receipt->is_correction, receipt->state,   receipt->needs_order};

    sqlite3_bind_text(collation->add, 3, receipt->id, -1, SQLITE_STATIC);
    add(collation, receipt->pool, receipt->external_id, numbers, COUNT_OF(numbers));
}

void collation_visit_unmatched(struct collation *collation, int64_t pool,
                               bool (*visit)(void *context, const char *external_id), void *context)
{
    sqlite3_stmt *ids =
        prepare(collation, "SELECT DISTINCT external_id FROM listed l WHERE pool = ?"
                           " AND NOT EXISTS (SELECT 1 FROM held h WHERE " HELD_AS_LISTED ")");

    sqlite3_bind_int64(ids, 1, pool);
    for (bool goes_on = true; goes_on && step(collation, ids);)
        goes_on = visit(context, text_at(ids, 0));
    sqlite3_finalize(ids);
}

bool collation_span(struct collation *collation, int64_t *first_s, int64_t *last_s)
{
    sqlite3_stmt *span = prepare(collation, "SELECT min(accepted_s), max(accepted_s) FROM held");
    bool is_found = step(collation, span) && sqlite3_column_type(span, 0) != SQLITE_NULL;

    *first_s = sqlite3_column_int64(span, 0);
    *last_s = sqlite3_column_int64(span, 1);
    sqlite3_finalize(span);
    return is_found;
}

static struct collated_receipt receipt_of(sqlite3_stmt *row)
{
    return (struct collated_receipt){sqlite3_column_int64(row, 0),
                                     text_at(row, 1),
                                     text_at(row, 2),
                                     sqlite3_column_int64(row, 3),
                                     sqlite3_column_int64(row, 4),
                                     (enum operation)sqlite3_column_int(row, 5),
                                     sqlite3_column_int(row, 6) != 0,
                                     (enum state)sqlite3_column_int(row, 7)};
}

void collation_visit_pairs(struct collation *collation,
                           void (*visit)(void *context, const struct collated_pair *pair),
                           void *context)
{
    run(collation, "CREATE TABLE extras AS SELECT *, as_number(external_id) AS number FROM held h"
                   " WHERE needs_order AND NOT EXISTS (SELECT 1 FROM listed l WHERE " HELD_AS_LISTED
                   ") ORDER BY accepted_s, pool, external_id;"
                   "CREATE INDEX extras_by_number ON extras (pool, number) WHERE number NOTNULL");

    sqlite3_stmt *rows = prepare(
        collation,
        "SELECT " HELD_COLUMNS ", l.pool, l.external_id, l.line, l.kopecks, l.operation,"
        " (SELECT min(line) FROM listed h WHERE " HELD_AS_LISTED "),"
        " CASE WHEN h.id IS NULL THEN (SELECT e.external_id FROM extras e WHERE e.pool = l.pool"
        " AND e.number = as_number(l.external_id)) END"
        " FROM listed l LEFT JOIN held h ON " HELD_AS_LISTED " ORDER BY l.line");
    while (step(collation, rows)) {
        struct collated_receipt receipt = receipt_of(rows);
        struct collated_order order = {
            sqlite3_column_int64(rows, 8), text_at(rows, 9), sqlite3_column_int64(rows, 10),
            sqlite3_column_int64(rows, 11), (enum operation)sqlite3_column_int(rows, 12)};

        visit(context, &(struct collated_pair){&order, receipt.id != NULL ? &receipt : NULL,
                                               sqlite3_column_int64(rows, 13), text_at(rows, 14)});
    }
    sqlite3_finalize(rows);

    rows = prepare(collation, "SELECT " HELD_COLUMNS " FROM extras h ORDER BY rowid");
    while (step(collation, rows)) {
        struct collated_receipt receipt = receipt_of(rows);

        visit(context, &(struct collated_pair){.receipt = &receipt});
    }
    sqlite3_finalize(rows);
}
