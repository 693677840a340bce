/* Reviews: opened with the change that calls for them, and closed by its end or by an operator. */
#pragma once

#include "core/review.h"
#include "store/store.h"

/* Lists the open reviews, oldest first. */
struct reviews_query {
    struct job job;
    struct page page;

    const struct review *reviews;
    size_t count;
};

void store_list_reviews(struct store *store, struct reviews_query *query);

struct resolve_job {
    struct job job;
    int64_t id;
    int64_t version; /* that the operator saw, or 0 for any */
    enum review_action action;
    const char *operator_name, *comment;

    enum resolve_result {
        RESOLVE_DONE,
        RESOLVE_NO_SUCH_REVIEW,
        RESOLVE_CHANGED, /* it is closed, or no longer at that version */
        RESOLVE_NOT_ALLOWED,
    } result;
    struct review review;
};

void store_resolve_review(struct store *store, struct resolve_job *job);

/* Within the store. */

struct commit;

MUST_USE bool reviews_read(struct commit *commit, int64_t id, struct review *review);

void reviews_open(struct commit *commit, const struct review *review);

/* Closes what is open about a receipt, because its cause has gone. */
void reviews_close_for(struct commit *commit, int64_t receipt, int64_t now_ms);
