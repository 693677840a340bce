#include "store/finds.h"

#include "store/pools.h"
#include "store/receipts.h"
#include "store/recovery.h"
#include "store/repairs.h"
#include "store/reviews.h"

enum { MARKER_BYTES = 8 }; /* of a receipt's id */

struct find {
    int64_t id, drive;
    const char *slot;
    struct stray stray;
};

/* Conditions follow. The columns of `r` are its receipt's own document, so ours are qualified. */
#define SELECT_FIND                                                                                \
    "SELECT f.id, f.drive, d.last_slot, d.serial, f.is_short, f.is_suspect, f.marker,"             \
    " f.document_number, f.document_sign, f.document_shift, f.document_number_in_shift,"           \
    " f.document_time_s, f.document_offset_s, f.document_operation, f.document_total_kopecks"      \
    " FROM "
#define JOIN_DRIVE " finds f JOIN drives d ON d.id = f.drive WHERE "
#define SELECT_FINDS_OF_RECEIPT SELECT_FIND "receipts r," JOIN_DRIVE "r.sequence = $1 AND "

static struct find take_find(const struct db_result *result, size_t index)
{
    struct db_row row = db_row(result, index);
    struct find find = {.stray.reason = REASON_FOUND};

    find.id = db_take_integer(&row);
    find.drive = db_take_integer(&row);
    find.slot = db_take_text(&row);
    TEXT_COPY(find.stray.attributes.serial, db_take_text(&row));
    find.stray.is_short = db_take_integer(&row) != 0;
    find.stray.is_candidate = db_take_integer(&row) != 0;

    struct bytes marker = db_take(&row)->bytes;
    if (marker.size == MARKER_BYTES)
        hex_format(find.stray.marker.text, marker);
    receipts_take_attributes(&row, &find.stray.attributes);
    return find;
}

static const struct stray *take_strays(struct commit *commit, const struct db_result *result,
                                       size_t count)
{
    struct stray *strays = arena_new(&commit->arena, count, sizeof *strays);

    for (size_t i = 0; i < count; i++)
        strays[i] = take_find(result, i).stray;
    return strays;
}

/* Adoption */

static void close_find(struct commit *commit, const struct find *find, int64_t receipt)
{
    DB_RUN(commit->db, NULL, "UPDATE finds SET state = 2, receipt = $2 WHERE id = $1",
           db_integer(find->id), db_integer(receipt));
    commit_notify(commit, (struct notice){.kind = NOTICE_WATCH});
}

/* One id has one document, so the receipt is done even if it has come again with other content. */
static void make_done(struct commit *commit, struct standing *standing, const struct find *find,
                      int64_t now_ms)
{
    struct attributes attributes = find->stray.attributes;
    struct db_result result;

    DB_ASK(commit->db, &result, "SELECT operation, total_kopecks FROM receipts WHERE sequence = $1",
           db_integer(standing->sequence));
    if (db_rows(&result) == 0)
        return;

    struct db_row row = db_row(&result, 0);
    enum operation operation = (enum operation)db_take_integer(&row);
    int64_t total_kopecks = db_take_integer(&row);
    if (attributes.operation == OPERATION_UNKNOWN)
        attributes.operation = operation;
    if (attributes.total_kopecks < 0)
        attributes.total_kopecks = total_kopecks;
    reviews_close_for(commit, standing->sequence, now_ms);
    CHECK(receipts_change(commit, standing,
                          &(struct change){.input = LIFE_FOUND,
                                           .now_ms = now_ms,
                                           .slot = find->slot,
                                           .drive = find->drive,
                                           .attributes = &attributes}));
    if (operation != OPERATION_UNKNOWN &&
        (attributes.operation != operation || attributes.total_kopecks != total_kopecks))
        reviews_open(commit, &(struct review){.kind = REASON_FOUND_DIFFERS,
                                              .slot = find->slot,
                                              .drive = find->drive,
                                              .receipt = standing->sequence,
                                              .opened_ms = now_ms,
                                              .strays = &find->stray,
                                              .stray_count = 1});
}

/* An operator may have typed its attributes in, so one of them that agrees is enough. */
static bool is_own_document(struct commit *commit, int64_t receipt, const struct find *find)
{
    struct db_result result;

    DB_ASK(commit->db, &result,
           "SELECT 1 FROM receipts WHERE sequence = $1 AND drive = $2"
           " AND (document_number = $3 OR document_sign = $4)",
           db_integer(receipt), db_integer(find->drive), db_integer(find->stray.attributes.number),
           db_integer(find->stray.attributes.sign));
    return db_rows(&result) == 1;
}

/* One in doubt is given its finds once it is settled. */
static void adopt(struct commit *commit, struct standing *standing, int64_t now_ms)
{
    struct db_result result;

    DB_ASK(commit->db, &result, SELECT_FINDS_OF_RECEIPT FIND_MARKS " ORDER BY f.id",
           db_integer(standing->sequence));
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct find find = take_find(&result, i);

        if (life_in_doubt(&standing->life)) {
            DB_RUN(commit->db, NULL,
                   "UPDATE finds SET receipt = $2 WHERE id = $1 AND receipt IS NULL",
                   db_integer(find.id), db_integer(standing->sequence));
            continue;
        }
        close_find(commit, &find, standing->sequence);
        if (!state_is_final(standing->life.state))
            make_done(commit, standing, &find, now_ms);
        else if (!is_own_document(commit, standing->sequence, &find))
            repairs_open(commit, standing->sequence, find.drive, &find.stray, now_ms);
    }
}

/* Each standing is read afresh, since one receipt's end may move its follower. */
void finds_adopt(struct commit *commit, const struct db_result *receipts, int64_t now_ms)
{
    struct standing standing;

    for (size_t i = 0; i < db_rows(receipts); i++)
        if (receipts_read(commit, db_row(receipts, i).next->integer, &standing))
            adopt(commit, &standing, now_ms);
}

void finds_add(struct commit *commit, int64_t drive, const struct stray *stray, int64_t now_ms)
{
    struct uuid least = {0}, most;
    bool has_marker = hex_parse(stray->marker.text, least.bytes, MARKER_BYTES);
    struct db_result result;

    DB_RUN(commit->db, NULL,
           "INSERT INTO finds (state, drive, inn, marker, is_suspect, is_short, " ATTRIBUTE_COLUMNS
           ") VALUES (0, $1, (SELECT inn FROM drives WHERE id = $1), $2, $3, $4,"
           " $5, $6, $7, $8, $9, $10, $11, $12)"
           " ON CONFLICT (document_number, drive, document_sign) DO NOTHING",
           db_integer(drive), has_marker ? db_blob(least.bytes, MARKER_BYTES) : db_key(0),
           db_integer(stray->is_candidate), db_integer(stray->is_short),
           ATTRIBUTE_VALUES(&stray->attributes));
    commit_notify(commit, (struct notice){.kind = NOTICE_WATCH});
    if (!has_marker)
        return;
    most = least;
    memset(most.bytes + MARKER_BYTES, 0xFF, sizeof most - MARKER_BYTES);
    DB_ASK(commit->db, &result,
           "SELECT r.sequence FROM receipts r WHERE r.id >= $1 AND r.id <= $2 AND " NOT_AWAITED,
           db_blob(&least, sizeof least), db_blob(&most, sizeof most));
    finds_adopt(commit, &result, now_ms);
}

void finds_ask_any(struct commit *commit, struct db_result *any)
{
    db_run(commit->db, any, "SELECT 1 WHERE " ANY_FINDS, NULL, 0);
}

void finds_list_formed(struct commit *commit, struct db_result *receipts, int64_t first)
{
    DB_RUN(commit->db, receipts,
           "SELECT r.sequence FROM receipts r WHERE r.sequence >= $1 AND " NOT_AWAITED
           " AND EXISTS (SELECT 1 FROM finds f WHERE " FIND_MARKS ")"
           " ORDER BY r.sequence",
           db_integer(first));
}

/* Suspects */

void finds_divert(struct commit *commit, struct standing *standing, int64_t now_ms)
{
    struct db_result all, first;

    adopt(commit, standing, now_ms);
    if (standing->life.state != STATE_QUEUED)
        return;
    DB_RUN(commit->db, &all,
           "SELECT max(f.id), count(*) FROM receipts r, finds f WHERE r.sequence = $1"
           " AND " FIND_RESEMBLES,
           db_integer(standing->sequence));
    DB_ASK(commit->db, &first, SELECT_FINDS_OF_RECEIPT FIND_RESEMBLES " ORDER BY f.id LIMIT $2",
           db_integer(standing->sequence), db_integer(STRAYS_MAX));
    if (db_rows(&all) == 0)
        return;
    CHECK(receipts_change(commit, standing,
                          &(struct change){.input = LIFE_MAYBE_FORMED, .now_ms = now_ms}));
    reviews_open(commit, &(struct review){
                             .kind = REASON_MAYBE_FORMED,
                             .receipt = standing->sequence,
                             .reference = all.values[0].integer,
                             .opened_ms = now_ms,
                             .detail = arena_format(&commit->arena,
                                                    "documents with its operation and total: %lld",
                                                    (long long)all.values[1].integer),
                             .strays = take_strays(commit, &first, db_rows(&first)),
                             .stray_count = db_rows(&first)});
}

enum finds_view finds_look(struct commit *commit, const char *pool, struct uuid id, int64_t now_ms)
{
    struct db_result held, marked, suspects, known;

    pools_ask_held(commit, &held, pool);
    DB_RUN(commit->db, &marked, "SELECT 1 FROM finds WHERE state < 2 AND marker = $1",
           db_blob(id.bytes, MARKER_BYTES));
    DB_RUN(commit->db, &suspects,
           "SELECT 1 FROM finds WHERE state = 0 AND is_suspect = 1"
           " AND inn = (SELECT inn FROM pools WHERE name = $1) LIMIT 1",
           db_text(pool));
    DB_ASK(commit->db, &known,
           "SELECT " STANDING_COLUMNS ", " FINDS_MAY_HOLD " FROM receipts r"
           " WHERE r.id = $1 AND " NOT_AWAITED,
           db_blob(&id, sizeof id));

    bool is_suspected = db_rows(&suspects) > 0;
    if (db_rows(&known) == 1) {
        struct db_row row = db_row(&known, 0);
        struct standing standing = receipts_take_standing(&row);

        if (state_is_final(standing.life.state))
            return FINDS_NOTHING;

        /* A restored attempt may have come to nothing since, and its receipt have been cancelled.
         */
        if (life_in_doubt(&standing.life))
            return db_first_integer(&held) != 0 ? FINDS_UNSURE : FINDS_NOTHING;
        is_suspected = db_take_integer(&row) != 0 && standing.life.reason != REASON_MAYBE_FORMED;
        if (db_rows(&marked) > 0)
            adopt(commit, &standing, now_ms);
    }
    if (db_rows(&marked) > 0)
        return FINDS_FORMED;
    if (is_suspected || (db_first_integer(&held) != 0 && recovery_obstacles(commit, pool) != NULL))
        return FINDS_UNSURE;
    return FINDS_NOTHING;
}

bool finds_confirm(struct commit *commit, const struct review *review, const char *serial,
                   uint32_t number, int64_t now_ms)
{
    struct db_result result;
    struct standing standing;

    DB_ASK(commit->db, &result,
           SELECT_FINDS_OF_RECEIPT "f.state < 2 AND f.document_number = $2 AND d.serial = "
                                   "coalesce($3, d.serial) AND " FIND_AGREES,
           db_integer(review->receipt), db_integer(number), db_text(serial));
    if (db_rows(&result) != 1 || !receipts_read(commit, review->receipt, &standing))
        return false;

    struct find find = take_find(&result, 0);
    close_find(commit, &find, review->receipt);
    make_done(commit, &standing, &find, now_ms);
    return true;
}

void finds_disown(struct commit *commit, const struct review *review, int64_t now_ms)
{
    DB_RUN(commit->db, NULL, "UPDATE receipts SET cleared_find = $2 WHERE sequence = $1",
           db_integer(review->receipt), db_integer(review->reference));
    receipts_apply(commit, review->receipt,
                   &(struct change){.input = LIFE_RETRY, .now_ms = now_ms});
}

/* The unclaimed */

void finds_dismiss(struct commit *commit, const struct review *review)
{
    DB_RUN(commit->db, NULL,
           "UPDATE finds SET state = 1 WHERE state = 0 AND inn = $1 AND id <= $2"
           " AND receipt IS NULL",
           db_text(review->subject), db_integer(review->reference));
}

static void ask_unclaimed(struct commit *commit, struct db_result *result, const char *inn,
                          int64_t after, size_t limit)
{
#define AND_UNCLAIMED " AND f.state = 0 AND f.id > $2 AND f.receipt IS NULL ORDER BY f.id LIMIT $3"
    DB_ASK(commit->db, result,
           inn != NULL ? SELECT_FIND JOIN_DRIVE "f.inn = $1" AND_UNCLAIMED
                       : SELECT_FIND JOIN_DRIVE "$1 IS NULL" AND_UNCLAIMED,
           db_text(inn), db_integer(after), db_integer((int64_t)limit));
}

static void list(struct commit *commit, struct job *base)
{
    struct finds_query *query = CONTAINER_OF(base, struct finds_query, job);
    struct db_result result;

    ask_unclaimed(commit, &result, query->inn, query->page.after, query->page.limit + 1);
    query->count = page_close(&query->page, &result);
    query->strays = take_strays(commit, &result, query->count);
}

void store_list_finds(struct store *store, struct finds_query *query)
{
    static const struct job_kind kind = {.is_query = true, .run = list};

    store_submit(store, &query->job, &kind);
}

static struct review review_of_unclaimed(struct commit *commit, struct db_row row)
{
    struct review review = {.subject = db_take_text(&row)};
    struct db_result first;

    review.reference = db_take_integer(&row);
    long long count = db_take_integer(&row), suspects = db_take_integer(&row);
    review.detail = arena_format(&commit->arena, "with a marker: %lld; without one: %lld",
                                 count - suspects, suspects);
    ask_unclaimed(commit, &first, review.subject, 0, STRAYS_MAX);
    review.stray_count = db_rows(&first);
    review.strays = take_strays(commit, &first, review.stray_count);
    return review;
}

void finds_watch(struct commit *commit, int64_t now_ms)
{
    struct db_result waiting, unclaimed;
    struct buffer wanted = {0};

    db_ask(commit->db, &waiting,
           "SELECT DISTINCT receipt FROM finds WHERE state < 2 AND receipt IS NOT NULL"
           " ORDER BY receipt");
    finds_adopt(commit, &waiting, now_ms);
    db_ask(commit->db, &unclaimed,
           "SELECT inn, max(id), count(*), sum(is_suspect) FROM finds"
           " WHERE state = 0 AND receipt IS NULL GROUP BY inn ORDER BY inn");
    for (size_t i = 0; i < db_rows(&unclaimed); i++) {
        struct review review = review_of_unclaimed(commit, db_row(&unclaimed, i));

        buffer_add(&wanted, &review, sizeof review);
    }
    reviews_uphold(commit, REASON_UNCLAIMED, &wanted, now_ms);
    buffer_clear(&wanted);
}
