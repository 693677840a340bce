/* What an operator sees of a receipt beyond its record: its content, reviews and deliveries. */
#pragma once

#include "store/store.h"

/* How one event of the receipt stands with one subscription, whether or not that wants it. */
struct posting {
    const char *subscription;
    enum state state; /* that the event tells of */
    int64_t version;
    enum posting_fate {
        POSTING_WAITS,
        POSTING_RETRIES,
        POSTING_IN_REVIEW,
        POSTING_DISCARDED,
        POSTING_PASSED, /* delivered, or skipped, or older than the subscription */
    } fate;
    int64_t attempts, due_ms, review; /* 0 where they do not apply */
};

struct dossier_query {
    struct job job;
    struct uuid id;

    bool is_found;
    struct receipt_record record;
    const char *inn;
    struct bytes tags;      /* empty if it never came, or its body has been pruned */
    const int64_t *reviews; /* the open ones */
    size_t review_count;
    const struct posting *postings; /* in the order of the events */
    size_t posting_count;
};

void store_read_dossier(struct store *store, struct dossier_query *query);
