#include "store/reviews.h"

#include "base/map.h"
#include "store/differences.h"
#include "store/events.h"
#include "store/finds.h"
#include "store/receipts.h"
#include "store/rejections.h"

enum { OVERDUE_MAX = 200 }; /* in one commit, so that drives do not wait behind it */

#define SELECT_REVIEW                                                                              \
    "SELECT v.id, v.version, v.kind, v.cause, v.slot, v.subject, v.drive, v.receipt, v.reference," \
    " v.in_doubt, v.is_ready, v.opened_ms, v.overdue_ms, v.closed_ms, v.owner, v.detail,"          \
    " v.recorded_number, v.found_number, v.found_serial, v.attempts, v.first_attempt_ms,"          \
    " v.last_attempt_ms, v.stray_count, d.serial, d.is_unread,"                                    \
    " r.id, r.pool, r.external_id, r.state, r.operation, r.is_correction, r.total_kopecks,"        \
    " CASE WHEN r.state = 2 THEN " FINDS_MAY_HOLD " ELSE 0 END"                                    \
    " FROM reviews v LEFT JOIN drives d ON d.id = v.drive"                                         \
    " LEFT JOIN receipts r ON r.sequence = CASE WHEN v.kind = 80" /* undelivered */                \
    " THEN (SELECT e.receipt FROM events e WHERE e.sequence = v.reference) ELSE v.receipt END"

/* Reading */

static void read_strays(struct commit *commit, struct review *review)
{
    struct db_result result;

    DB_ASK(commit->db, &result,
           "SELECT reason, is_short, is_candidate, serial, marker, " ATTRIBUTE_COLUMNS
           " FROM strays WHERE review = $1 ORDER BY serial, document_number",
           db_integer(review->id));

    struct stray *strays = arena_new(&commit->arena, db_rows(&result), sizeof *strays);
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);

        strays[i].reason = (enum reason)db_take_integer(&row);
        strays[i].is_short = db_take_integer(&row) != 0;
        strays[i].is_candidate = db_take_integer(&row) != 0;
        TEXT_COPY(strays[i].attributes.serial, db_take_text(&row));
        TEXT_COPY(strays[i].marker.text, db_take_text(&row));
        receipts_take_attributes(&row, &strays[i].attributes);
    }
    review->strays = strays;
    review->stray_count = db_rows(&result);
}

static void take_receipt(struct db_row *row, struct review_receipt *receipt)
{
    db_take_fixed(row, receipt->id.bytes, sizeof receipt->id.bytes);
    receipt->pool = db_take_text(row);
    receipt->external_id = db_take_text(row);
    receipt->state = (enum state)db_take_integer(row);
    receipt->operation = (enum operation)db_take_integer(row);
    receipt->is_correction = db_take_integer(row) != 0;
    receipt->total_kopecks = db_take_integer(row);
    receipt->is_suspected = db_take_integer(row) != 0;
}

static struct review take_review(struct commit *commit, struct db_row row)
{
    struct review review = {0};

    review.id = db_take_integer(&row);
    review.version = db_take_integer(&row);
    review.kind = (enum reason)db_take_integer(&row);
    review.cause = (enum reason)db_take_integer(&row);
    review.slot = db_take_text(&row);
    review.subject = db_take_text(&row);
    review.drive = db_take_integer(&row);
    review.receipt = db_take_integer(&row);
    review.reference = db_take_integer(&row);
    review.in_doubt = db_take_integer(&row) != 0;
    review.is_ready = db_take_integer(&row) != 0;
    review.opened_ms = db_take_integer(&row);
    review.overdue_ms = db_take_integer(&row);
    review.closed_ms = db_take_integer(&row);
    review.owner = db_take_text(&row);
    review.detail = db_take_text(&row);
    review.recorded_number = (uint32_t)db_take_integer(&row);
    review.found_number = (uint32_t)db_take_integer(&row);
    review.found_serial = db_take_text(&row);
    review.attempts.count = db_take_integer(&row);
    review.attempts.first_ms = db_take_integer(&row);
    review.attempts.last_ms = db_take_integer(&row);
    if (db_take_integer(&row) > 0)
        read_strays(commit, &review);
    review.serial = db_take_text(&row);
    review.is_drive_unread = db_take_integer(&row) != 0;
    take_receipt(&row, &review.about);
    if (review.kind == REASON_ARCHIVE_DIFFERS)
        differences_read(commit, &review);
    return review;
}

bool reviews_read(struct commit *commit, int64_t id, struct review *review)
{
    struct db_result result;

    DB_ASK(commit->db, &result, SELECT_REVIEW " WHERE v.id = $1", db_integer(id));
    if (db_rows(&result) == 0)
        return false;
    *review = take_review(commit, db_row(&result, 0));
    return true;
}

#define AND_WANTED                                                                                 \
    " AND ($3 = 0 OR v.overdue_ms IS NOT NULL) AND ($4 IS NULL OR v.owner = $4)"                   \
    " AND ($5 IS NULL OR v.slot = $5) AND ($6 IS NULL OR v.subject = $6)"

#define IN_ORDER(query, condition)                                                                 \
    ((query)->page.is_newest_first                                                                 \
         ? SELECT_REVIEW condition AND_WANTED " AND v.id < $1 ORDER BY v.id DESC LIMIT $2"         \
         : SELECT_REVIEW condition AND_WANTED " AND v.id > $1 ORDER BY v.id LIMIT $2")

static const char *sql_of(const struct reviews_query *query)
{
    if (query->wants_closed)
        return IN_ORDER(query, " WHERE v.closed_ms IS NOT NULL AND $7 IN (0, v.kind)");
    if (query->kind != REASON_NONE)
        return IN_ORDER(query, " WHERE v.closed_ms IS NULL AND v.kind = $7");
    return IN_ORDER(query, " WHERE v.closed_ms IS NULL AND $7 = 0");
}

static void list(struct commit *commit, struct job *base)
{
    struct reviews_query *query = CONTAINER_OF(base, struct reviews_query, job);
    struct db_result result;

    if (query->id != 0) {
        struct review *review = arena_new(&commit->arena, 1, sizeof *review);

        query->count = reviews_read(commit, query->id, review);
        rejections_add_excerpts(commit, review, query->count);
        query->reviews = review;
        return;
    }
    DB_ASK(commit->db, &result, sql_of(query), db_integer(page_edge(&query->page)),
           db_integer((int64_t)query->page.limit + 1), db_integer(query->only_overdue),
           db_text(query->owner), db_text(query->slot), db_text(query->subject),
           db_integer(query->kind));
    query->count = page_close(&query->page, &result);

    struct review *reviews = arena_new(&commit->arena, query->count, sizeof *reviews);
    for (size_t i = 0; i < query->count; i++)
        reviews[i] = take_review(commit, db_row(&result, i));
    rejections_add_excerpts(commit, reviews, query->count);
    query->reviews = reviews;
}

void store_list_reviews(struct store *store, struct reviews_query *query)
{
    static const struct job_kind kind = {.is_query = true, .run = list};

    store_submit(store, &query->job, &kind);
}

/* Writing */

static void announce(struct commit *commit, enum event_kind kind, const struct review *review,
                     int64_t now_ms)
{
    events_add(commit, &(struct event_row){.kind = kind,
                                           .at_ms = now_ms,
                                           .review = review->id,
                                           .slot = review->slot,
                                           .version = review->version,
                                           .reason = review->kind});
}

static void write_strays(struct commit *commit, const struct review *review)
{
    for (size_t i = 0; i < review->stray_count; i++) {
        const struct stray *stray = &review->strays[i];
        bool is_candidate = stray->is_candidate && review->receipt != 0;

        DB_RUN(commit->db, NULL,
               "INSERT INTO strays"
               " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)",
               db_integer(review->id), db_integer(stray->reason), db_integer(stray->is_short),
               db_integer(is_candidate), db_text(stray->attributes.serial),
               db_text(stray->marker.text), ATTRIBUTE_VALUES(&stray->attributes));
    }
}

/*
 * A restored store gives the ids that it has forgotten to other reviews. Versions start from the
 * incarnation, so that a decision on one of the forgotten is never taken for its successor's.
 */
int64_t reviews_open(struct commit *commit, const struct review *review)
{
    struct review opened = *review;
    struct db_result incarnation, result;

    db_run(commit->db, &incarnation, "SELECT incarnation FROM installation", NULL, 0);

    DB_ASK(commit->db, &result,
           "INSERT INTO reviews (kind, cause, slot, subject, drive, receipt, reference, in_doubt,"
           " is_ready, opened_ms, owner, detail, recorded_number, found_number, found_serial,"
           " stray_count, attempts, first_attempt_ms, last_attempt_ms, version)"
           " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16,"
           " $17, $18, $19, (SELECT incarnation FROM installation))",
           db_integer(review->kind), db_integer(review->cause), db_text(review->slot),
           db_text(review->subject), db_key(review->drive), db_key(review->receipt),
           db_integer(review->reference), db_integer(review->in_doubt),
           db_integer(review->is_ready), db_integer(review->opened_ms), db_text(review->owner),
           db_text(review->detail), db_integer(review->recorded_number),
           db_integer(review->found_number), db_text(review->found_serial),
           db_integer((int64_t)review->stray_count), db_key(review->attempts.count),
           db_key(review->attempts.first_ms), db_key(review->attempts.last_ms));
    opened.id = db_synced(&result)->key;
    opened.version = db_first_integer(&incarnation);
    write_strays(commit, &opened);
    announce(commit, EVENT_REVIEW_OPENED, &opened, review->opened_ms);
    return opened.id;
}

void reviews_revise(struct commit *commit, const struct review *review)
{
    DB_RUN(
        commit->db, NULL,
        "UPDATE reviews SET reference = $2, is_ready = $3, detail = $4, stray_count = $5,"
        " version = (SELECT CASE WHEN incarnation > version THEN incarnation ELSE version + 1 END"
        " FROM installation) WHERE id = $1",
        db_integer(review->id), db_integer(review->reference), db_integer(review->is_ready),
        db_text(review->detail), db_integer((int64_t)review->stray_count));
    DB_RUN(commit->db, NULL, "DELETE FROM strays WHERE review = $1", db_integer(review->id));
    write_strays(commit, review);
}

static void close_review(struct commit *commit, struct review review, int64_t now_ms)
{
    review.version++;
    DB_RUN(commit->db, NULL, "UPDATE reviews SET version = $2, closed_ms = $3 WHERE id = $1",
           db_integer(review.id), db_integer(review.version), db_integer(now_ms));
    announce(commit, EVENT_REVIEW_CLOSED, &review, now_ms);
}

void reviews_close(struct commit *commit, int64_t id, int64_t now_ms)
{
    struct review review;

    if (reviews_read(commit, id, &review) && review.closed_ms == 0)
        close_review(commit, review, now_ms);
}

void reviews_close_for(struct commit *commit, int64_t receipt, int64_t now_ms)
{
    struct db_result result;

    DB_ASK(commit->db, &result, SELECT_REVIEW " WHERE v.receipt = $1 AND v.closed_ms IS NULL",
           db_integer(receipt));
    for (size_t i = 0; i < db_rows(&result); i++)
        close_review(commit, take_review(commit, db_row(&result, i)), now_ms);
}

void reviews_close_block(struct commit *commit, int64_t drive, int64_t now_ms)
{
    struct db_result result;

    DB_ASK(commit->db, &result,
           SELECT_REVIEW " WHERE v.closed_ms IS NULL AND v.drive = $1"
                         " AND v.kind = (SELECT block FROM drives WHERE id = $1)",
           db_integer(drive));
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct review block = take_review(commit, db_row(&result, i));

        close_review(commit, block, now_ms);
        if (block.in_doubt)
            reviews_open(commit, &(struct review){.kind = REASON_DOUBT,
                                                  .slot = block.slot,
                                                  .drive = drive,
                                                  .receipt = block.receipt,
                                                  .in_doubt = true,
                                                  .opened_ms = now_ms,
                                                  .owner = block.owner,
                                                  .recorded_number = block.recorded_number});
    }
}

const char *reviews_key(struct commit *commit, const struct review *review)
{
    return arena_format(&commit->arena, "%d %s", review->cause, review->subject);
}

void reviews_uphold(struct commit *commit, enum reason kind, const struct buffer *wanted,
                    int64_t now_ms)
{
    struct review *reviews = BUFFER_ITEMS(wanted, struct review);
    size_t count = BUFFER_COUNT(wanted, struct review);
    struct map by_key = {0};
    struct db_result result;

    for (size_t i = 0; i < count; i++)
        map_put(&by_key, reviews_key(commit, &reviews[i]), &reviews[i]);
    DB_ASK(commit->db, &result, SELECT_REVIEW " WHERE v.closed_ms IS NULL AND v.kind = $1",
           db_integer(kind));
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct review open = take_review(commit, db_row(&result, i));
        struct review *review = map_get(&by_key, reviews_key(commit, &open));

        if (review == NULL) {
            close_review(commit, open, now_ms);
            continue;
        }
        review->id = open.id;
        if (review->reference != open.reference || review->is_ready != open.is_ready ||
            !text_equal(review->detail, open.detail))
            reviews_revise(commit, review);
    }
    for (size_t i = 0; i < count; i++) {
        reviews[i].kind = kind;
        reviews[i].opened_ms = now_ms;
        if (reviews[i].id == 0)
            reviews_open(commit, &reviews[i]);
    }
    map_clear(&by_key, NULL);
}

/*
 * A drive's end is foretold weeks ahead, and its review is never late: the day that the drive is
 * spent, an outage opens.
 */
size_t reviews_mark_overdue(struct commit *commit, int64_t overdue_ms, int64_t now_ms)
{
    struct db_result result;

    DB_ASK(commit->db, &result,
           SELECT_REVIEW " WHERE v.closed_ms IS NULL AND v.overdue_ms IS NULL AND v.opened_ms <= $1"
                         " AND v.kind <> $2 ORDER BY v.opened_ms LIMIT $3",
           db_integer(now_ms - overdue_ms), db_integer(REASON_DRIVE_ENDING),
           db_integer(OVERDUE_MAX));
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct review review = take_review(commit, db_row(&result, i));

        review.version++;
        DB_RUN(commit->db, NULL, "UPDATE reviews SET version = $2, overdue_ms = $3 WHERE id = $1",
               db_integer(review.id), db_integer(review.version), db_integer(now_ms));
        announce(commit, EVENT_REVIEW_OVERDUE, &review, now_ms);
    }
    return db_rows(&result);
}
