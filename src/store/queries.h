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
    int64_t slots[HEALTH_COUNT]; /* while it is queued: those of its pool that could form it */
};

void store_get_receipt(struct store *store, struct receipt_query *query);

/* A place in the order of listing, which is that of acceptance. Zeroed, it is before the first. */
struct list_cursor {
    int64_t accepted_ms, sequence;
};

/* A receipt must meet every condition that is set. */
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
    struct list_cursor after;
    size_t limit;

    const struct receipt_record *records;
    size_t count;

    /* The work done for one page is bounded, so it may be short and still not be the last. */
    bool has_more;
    struct list_cursor next;
};

void store_list_receipts(struct store *store, struct list_query *query);
