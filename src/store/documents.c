#include "store/documents.h"

#include "store/drives.h"
#include "store/receipts.h"
#include "store/stretches.h"

#define IN_RANGE " AND document_number >= $2 AND document_number <= $3"

enum { SOURCE_COUNT = 3 };

static struct known_document take_document(struct db_row *row)
{
    struct known_document document = {.external_id = db_take_text(row)};

    db_take_fixed(row, &document.receipt, sizeof document.receipt);
    document.finding = (enum reason)db_take_integer(row);
    document.review = db_take_integer(row);
    receipts_take_attributes(row, &document.attributes);
    return document;
}

static void read_range(struct commit *commit, struct documents_query *query)
{
    struct db_result results[SOURCE_COUNT];
    struct db_value drive = db_integer(query->drive.id), from = db_integer(query->from),
                    to = db_integer(query->to);
    size_t count = 0;

    DB_RUN(commit->db, &results[0],
           WITH_DOCUMENT_STRETCHES
           " SELECT r.external_id, r.id, 0, 0, " ATTRIBUTE_COLUMNS FROM_FORMED
           " AND r.drive = $1" IN_RANGE,
           drive, from, to);
    DB_RUN(commit->db, &results[1],
           "SELECT NULL, NULL, s.reason, s.review, " ATTRIBUTE_COLUMNS
           " FROM strays s WHERE s.serial = $1" IN_RANGE,
           db_text(query->serial), from, to);
    DB_ASK(commit->db, &results[2],
           "SELECT NULL, NULL, $4 + 0, 0, " ATTRIBUTE_COLUMNS
           " FROM finds WHERE state < 2 AND drive = $1" IN_RANGE,
           drive, from, to, db_integer(REASON_UNCLAIMED));
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        count += db_rows(&results[i]);

    struct known_document *documents = arena_new(&commit->arena, count, sizeof *documents);
    query->documents = documents;
    query->count = count;
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        for (size_t k = 0; k < db_rows(&results[i]); k++) {
            struct db_row row = db_row(&results[i], k);

            *documents++ = take_document(&row);
        }
    }
}

static void read_documents(struct commit *commit, struct job *base)
{
    struct documents_query *query = CONTAINER_OF(base, struct documents_query, job);
    struct db_result bounds;

    /* What blocks a drive lies beyond the last number that is accounted for. */
    DB_ASK(commit->db, &bounds,
           "SELECT first_number, (SELECT max(document_number) FROM strays WHERE serial = $1)"
           " FROM drives WHERE serial = $1",
           db_text(query->serial));
    query->is_found = db_rows(&bounds) == 1 && drives_read(commit, query->serial, &query->drive);
    if (!query->is_found)
        return;

    struct db_row row = db_row(&bounds, 0);
    query->first_number = db_take_integer(&row);
    query->to = greater(query->drive.wear.last_number, db_take_integer(&row));
    if (query->highest != 0)
        query->to = lesser(query->to, query->highest);
    query->from = greater(query->to - query->count_max, query->first_number) + 1;
    read_range(commit, query);
}

void store_read_documents(struct store *store, struct documents_query *query)
{
    static const struct job_kind kind = {.is_query = true, .run = read_documents};

    store_submit(store, &query->job, &kind);
}
