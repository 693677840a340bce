#include "store/dossier.h"

#include "core/event.h"
#include "store/receipts.h"

enum { POSTINGS_MAX = 2000 };

_Static_assert(REASON_UNDELIVERED == 80, "the index reviews_by_event has the number");

static struct posting take_posting(struct db_row *row)
{
    struct posting posting = {.subscription = db_take_text(row)};

    posting.state = (enum state)db_take_integer(row);
    posting.version = db_take_integer(row);

    bool is_beyond = db_take_integer(row) > 0, is_set_aside = db_take_integer(row) != 0;
    posting.attempts = db_take_integer(row);
    posting.due_ms = db_take_integer(row);
    posting.review = db_take_integer(row);

    int64_t discarded_by = db_take_integer(row);
    if (posting.review != 0) {
        posting.fate = POSTING_IN_REVIEW;
    } else if (is_set_aside || is_beyond) {
        posting.fate = posting.attempts > 0 ? POSTING_RETRIES : POSTING_WAITS;
    } else {
        posting.fate = discarded_by != 0 ? POSTING_DISCARDED : POSTING_PASSED;
        posting.review = discarded_by;
    }
    return posting;
}

static void read_postings(struct commit *commit, struct dossier_query *query)
{
    struct db_result result;

    DB_ASK(commit->db, &result,
           "SELECT s.name, e.state, e.version, e.sequence - s.place, d.event, d.attempts, d.due_ms,"
           " d.review, (SELECT max(v.id) FROM reviews v JOIN trail t ON t.review = v.id"
           " WHERE v.kind = 80 AND v.reference = e.sequence AND v.subject = s.name"
           " AND t.action = $3) FROM events e CROSS JOIN subscriptions s"
           " LEFT JOIN deliveries d ON d.subscription = s.name AND d.event = e.sequence"
           " WHERE e.receipt = $1 AND e.kind = $2 ORDER BY e.version, s.name LIMIT $4",
           db_integer(query->record.sequence), db_integer(EVENT_RECEIPT),
           db_text(review_action_name(ACTION_DISCARD)), db_integer(POSTINGS_MAX));

    struct posting *postings = arena_new(&commit->arena, db_rows(&result), sizeof *postings);
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);

        postings[i] = take_posting(&row);
    }
    query->postings = postings;
    query->posting_count = db_rows(&result);
}

static void read_dossier(struct commit *commit, struct job *base)
{
    struct dossier_query *query = CONTAINER_OF(base, struct dossier_query, job);
    struct db_result record, content, reviews;

    DB_ASK(commit->db, &record, SELECT_RECORD_BY_ID, db_blob(&query->id, sizeof query->id));
    query->is_found = db_rows(&record) == 1;
    if (!query->is_found)
        return;

    struct db_row row = db_row(&record, 0);
    receipts_take_record(&row, &query->record);
    DB_RUN(commit->db, &content,
           "SELECT inn, (SELECT tags FROM bodies WHERE receipt = $2) FROM pools WHERE name = $1",
           db_text(query->record.pool), db_integer(query->record.sequence));
    DB_ASK(commit->db, &reviews,
           "SELECT id FROM reviews WHERE receipt = $1 AND closed_ms IS NULL ORDER BY opened_ms, id",
           db_integer(query->record.sequence));
    if (db_rows(&content) == 1) {
        row = db_row(&content, 0);
        query->inn = db_take_text(&row);
        query->tags = db_take(&row)->bytes;
    }

    int64_t *ids = arena_new(&commit->arena, db_rows(&reviews), sizeof *ids);
    for (size_t i = 0; i < db_rows(&reviews); i++)
        ids[i] = db_row(&reviews, i).next->integer;
    query->reviews = ids;
    query->review_count = db_rows(&reviews);
    read_postings(commit, query);
}

void store_read_dossier(struct store *store, struct dossier_query *query)
{
    static const struct job_kind kind = {.is_query = true, .run = read_dossier};

    store_submit(store, &query->job, &kind);
}
