#include "store/reviews.h"

#include "store/events.h"
#include "store/receipts.h"

#define SELECT_REVIEW                                                                              \
    "SELECT v.id, v.version, v.kind, v.in_doubt, v.slot, d.serial, v.detail, v.drive, v.receipt,"  \
    " r.id, v.opened_ms, v.closed_ms FROM reviews v LEFT JOIN drives d ON d.id = v.drive"          \
    " LEFT JOIN receipts r ON r.sequence = v.receipt"

static void read_strays(struct commit *commit, struct review *review)
{
    struct db_result result;

    DB_ASK(commit->db, &result,
           "SELECT reason, is_short, marker, " ATTRIBUTE_COLUMNS
           " FROM strays WHERE review = $1 ORDER BY document_number",
           db_integer(review->id));

    struct stray *strays = arena_new(&commit->arena, db_rows(&result), sizeof *strays);
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);

        strays[i].reason = (enum reason)db_take_integer(&row);
        strays[i].is_short = db_take_integer(&row) != 0;
        TEXT_COPY(strays[i].marker.text, db_take_text(&row));
        receipts_take_attributes(&row, &strays[i].attributes);
        TEXT_COPY(strays[i].attributes.serial, review->serial);
    }
    review->strays = strays;
    review->stray_count = db_rows(&result);
}

static struct review take_review(struct commit *commit, struct db_row row)
{
    struct review review = {0};

    review.id = db_take_integer(&row);
    review.version = db_take_integer(&row);
    review.kind = (enum reason)db_take_integer(&row);
    review.in_doubt = db_take_integer(&row) != 0;
    review.slot = db_take_text(&row);
    review.serial = db_take_text(&row);
    review.detail = db_take_text(&row);
    review.drive = db_take_integer(&row);
    review.receipt = db_take_integer(&row);
    db_take_fixed(&row, review.receipt_id.bytes, sizeof review.receipt_id.bytes);
    review.opened_ms = db_take_integer(&row);
    review.closed_ms = db_take_integer(&row);
    read_strays(commit, &review);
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

static void add_event(struct commit *commit, const struct review *review)
{
    bool is_open = review->closed_ms == 0;

    events_add(commit,
               &(struct event_row){.kind = is_open ? EVENT_REVIEW_OPENED : EVENT_REVIEW_CLOSED,
                                   .at_ms = is_open ? review->opened_ms : review->closed_ms,
                                   .review = review->id,
                                   .slot = review->slot,
                                   .version = review->version,
                                   .reason = review->kind});
}

void reviews_open(struct commit *commit, const struct review *review)
{
    struct review opened = *review;
    struct db_result result;

    opened.version = 1;
    DB_ASK(commit->db, &result,
           "INSERT INTO reviews (kind, in_doubt, slot, drive, receipt, detail, opened_ms)"
           " VALUES ($1, $2, $3, $4, $5, $6, $7)",
           db_integer(review->kind), db_integer(review->in_doubt), db_text(review->slot),
           db_key(review->drive), db_key(review->receipt), db_text(review->detail),
           db_integer(review->opened_ms));
    opened.id = db_synced(&result)->key;
    for (size_t i = 0; i < review->stray_count; i++) {
        const struct stray *stray = &review->strays[i];

        DB_RUN(commit->db, NULL,
               "INSERT INTO strays VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)",
               db_integer(opened.id), db_integer(stray->reason), db_integer(stray->is_short),
               db_text(stray->marker.text), ATTRIBUTE_VALUES(&stray->attributes));
    }
    add_event(commit, &opened);
}

/* `by` is NULL when no person closed it. */
static void close_review(struct commit *commit, struct review *review, int64_t now_ms,
                         const struct resolve_job *by)
{
    review->version++;
    review->closed_ms = now_ms;
    DB_RUN(commit->db, NULL,
           "UPDATE reviews SET version = $2, closed_ms = $3, action = $4, operator = $5,"
           " comment = $6 WHERE id = $1",
           db_integer(review->id), db_integer(review->version), db_integer(now_ms),
           db_text(by == NULL ? NULL : review_action_name(by->action)),
           db_text(by == NULL ? NULL : by->operator_name),
           db_text(by == NULL ? NULL : by->comment));
    add_event(commit, review);
}

void reviews_close_for(struct commit *commit, int64_t receipt, int64_t now_ms)
{
    struct db_result result;

    DB_ASK(commit->db, &result, SELECT_REVIEW " WHERE v.receipt = $1 AND v.closed_ms IS NULL",
           db_integer(receipt));
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct review review = take_review(commit, db_row(&result, i));

        close_review(commit, &review, now_ms, NULL);
    }
}

static void list(struct commit *commit, struct job *base)
{
    struct reviews_query *query = CONTAINER_OF(base, struct reviews_query, job);
    struct db_result result;

    DB_ASK(commit->db, &result,
           SELECT_REVIEW " WHERE v.closed_ms IS NULL AND v.id > $1 ORDER BY v.id LIMIT $2",
           db_integer(query->page.after), db_integer((int64_t)query->page.limit + 1));
    query->count = page_close(&query->page, &result);

    struct review *reviews = arena_new(&commit->arena, query->count, sizeof *reviews);
    for (size_t i = 0; i < query->count; i++)
        reviews[i] = take_review(commit, db_row(&result, i));
    query->reviews = reviews;
}

void store_list_reviews(struct store *store, struct reviews_query *query)
{
    static const struct job_kind kind = {.is_query = true, .run = list};

    store_submit(store, &query->job, &kind);
}

static void unblock(struct commit *commit, const struct resolve_job *job)
{
    const struct review *review = &job->review;
    bool lets_go = job->action == ACTION_RESUME && review->kind == REASON_OTHER_DRIVE;
    struct db_result result;

    DB_ASK(commit->db, &result, "SELECT slot FROM drives WHERE id = $1", db_integer(review->drive));
    if (db_rows(&result) == 0)
        return;
    struct db_row row = db_row(&result, 0);
    const char *slot = db_take_text(&row);

    /* A slot that lets go of its drive takes the one that it finds. */
    DB_RUN(commit->db, NULL,
           "UPDATE drives SET block = 0, version = version + 1, slot = $2 WHERE id = $1",
           db_integer(review->drive), db_text(lets_go ? NULL : slot));
    commit_notify(commit, (struct notice){.kind = NOTICE_UNBLOCKED, .slot = slot});

    /* The doubt outlives the block, and must stay in sight. */
    if (review->in_doubt)
        reviews_open(commit, &(struct review){.kind = REASON_DOUBT,
                                              .in_doubt = true,
                                              .slot = review->slot,
                                              .drive = review->drive,
                                              .receipt = review->receipt,
                                              .opened_ms = job->job.now_ms});
}

static void decide_receipt(struct commit *commit, const struct resolve_job *job,
                           enum life_input input)
{
    struct standing standing;

    if (receipts_read(commit, job->review.receipt, &standing))
        CHECK(receipts_change(commit, &standing,
                              &(struct change){.input = input, .now_ms = job->job.now_ms}));
}

static void act(struct commit *commit, struct resolve_job *job)
{
    close_review(commit, &job->review, job->job.now_ms, job);
    switch (job->action) {
    case ACTION_RESUME:
    case ACTION_RECHECK:
        unblock(commit, job);
        break;
    case ACTION_RETRY:
        decide_receipt(commit, job, LIFE_RETRY);
        break;
    case ACTION_REJECT:
        decide_receipt(commit, job, LIFE_REJECT);
        break;
    }
}

static void resolve(struct commit *commit, struct job *base)
{
    struct resolve_job *job = CONTAINER_OF(base, struct resolve_job, job);
    struct review *review = &job->review;

    job->result = RESOLVE_NO_SUCH_REVIEW;
    if (!reviews_read(commit, job->id, review))
        return;
    if (review->closed_ms != 0 || (job->version != 0 && job->version != review->version)) {
        job->result = RESOLVE_CHANGED;
    } else if (!review_allows(review, job->action)) {
        job->result = RESOLVE_NOT_ALLOWED;
    } else {
        job->result = RESOLVE_DONE;
        act(commit, job);
    }
}

void store_resolve_review(struct store *store, struct resolve_job *job)
{
    static const struct job_kind kind = {.run = resolve};

    store_submit(store, &job->job, &kind);
}
