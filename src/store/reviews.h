/*
 * Reviews: each is opened with the change that calls for it, and closed when its cause goes or by
 * an operator's decision, for which see decisions.h.
 */
#pragma once

#include "core/review.h"
#include "store/store.h"

/* Lists reviews, oldest first. A condition that is 0 or NULL is met by all. */
struct reviews_query {
    struct job job;
    struct page page;
    int64_t id;        /* just that one, open or closed */
    bool wants_closed; /* and not the open ones */
    bool only_overdue;
    enum reason kind;
    const char *owner, *slot, *subject;

    const struct review *reviews;
    size_t count;
};

void store_list_reviews(struct store *store, struct reviews_query *query);

/* Within the store. */

struct commit;

bool reviews_read(struct commit *commit, int64_t id, struct review *review);

/* Returns its id. */
int64_t reviews_open(struct commit *commit, const struct review *review);

/* Writes its reference, readiness, detail and documents anew, under the next version. */
void reviews_revise(struct commit *commit, const struct review *review);

/* Does nothing if it is closed. */
void reviews_close(struct commit *commit, int64_t id, int64_t now_ms);

/* Closes what is open about a receipt that is not final, because its cause has gone. */
void reviews_close_for(struct commit *commit, int64_t receipt, int64_t now_ms);

/* Closes the review of a drive's block. A doubt outlives the block, and gets a review anew. */
void reviews_close_block(struct commit *commit, int64_t drive, int64_t now_ms);

/* What tells a review from the others that are upheld with it: its subject and its cause. */
const char *reviews_key(struct commit *commit, const struct review *review);

/* For a kind whose causes are found by looking: makes its open reviews be those `wanted`. */
void reviews_uphold(struct commit *commit, enum reason kind, const struct buffer *wanted,
                    int64_t now_ms);

/* Marks and announces some of those that have been open too long, and returns how many. */
size_t reviews_mark_overdue(struct commit *commit, int64_t overdue_ms, int64_t now_ms);
