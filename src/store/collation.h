/*
 * Sets a shop's orders against receipts, in a temporary SQLite file and a few megabytes of memory.
 * It is a client's scratch paper, and no part of the store.
 *
 * Errors are sticky: after the first, nothing is added or visited.
 */
#pragma once

#include "base/text.h"
#include "core/life.h"
#include "fiscal/receipt.h"

/* A pool is any number by which the caller knows it. */
struct collated_order {
    int64_t pool;
    const char *external_id;
    int64_t line, kopecks;
    enum operation operation;
};

struct collated_receipt {
    int64_t pool;
    const char *external_id, *id;
    int64_t accepted_s, kopecks;
    enum operation operation;
    bool is_correction;
    enum state state;
    bool needs_order; /* it is extra without one */
};

/* An order with its receipt, or either alone. */
struct collated_pair {
    const struct collated_order *order;
    const struct collated_receipt *receipt;
    int64_t first_line; /* that has the order's id */
    const char
        *likeness; /* for an order alone: an extra id that a spreadsheet would make its own */
};

struct collation *collation_new(void);
void collation_free(struct collation *collation);

/* NULL if all is well. */
const char *collation_failure(const struct collation *collation);

/* All the orders come before anything else. A receipt may come again. */
void collation_add_order(struct collation *collation, const struct collated_order *order);
void collation_end_orders(struct collation *collation);
void collation_add_receipt(struct collation *collation, const struct collated_receipt *receipt);

/* Each id of the pool's orders that has no receipt yet. `visit` may add some, or return false. */
void collation_visit_unmatched(struct collation *collation, int64_t pool,
                               bool (*visit)(void *context, const char *external_id),
                               void *context);

/* When the first and the last receipt were accepted. False if there is none. */
MUST_USE bool collation_span(struct collation *collation, int64_t *first_s, int64_t *last_s);

/* Once, at the end: every order by its line, and then the extra receipts by their time. */
void collation_visit_pairs(struct collation *collation,
                           void (*visit)(void *context, const struct collated_pair *pair),
                           void *context);
