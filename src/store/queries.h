/* Reading receipts, on the connection that never holds up a write. */
#pragma once

#include "store/store.h"

struct receipt_query {
    struct job job;
    struct uuid id;
    bool wants_details;

    bool is_found;
    struct receipt_record record;

    /* The details. */
    struct bytes request;
    const struct change_record *history;
    size_t history_count;
    const struct uuid *reversals; /* of its surplus documents */
    size_t reversal_count;
    struct waiting_record waiting; /* while it is queued */
};

void store_get_receipt(struct store *store, struct receipt_query *query);

/* Lists in the order of acceptance. A receipt must meet every condition that is set. */
struct list_query {
    struct job job;
    const char *const *pools;
    size_t pool_count;
    unsigned states;        /* a bit for each enum state */
    int64_t from_ms, to_ms; /* accepted at or after the first, and before the second */
    const char *slot;
    const struct uuid *ids;
    size_t id_count;
    const char *serial; /* with `number`, a fiscal document */
    uint32_t number;
    bool has_total;
    int64_t total_kopecks;
    bool is_newest_first;
    struct uuid after; /* the receipt to go on behind; zeroed for the first page */
    size_t limit;

    const struct receipt_record *records;
    size_t count;

    /* The work done for one page is bounded, so it may be short and still not be the last. */
    bool has_more;
    struct uuid next;
};

void store_list_receipts(struct store *store, struct list_query *query);
