/*
 * The whole installation's health, from one snapshot, for metrics.
 *
 * The work grows with pools, slots and subscriptions, and never with receipts or events. Times are
 * Unix times, and 0 where there is no such thing.
 */
#pragma once

#include "store/subscriptions.h"

enum { VITALS_REVIEWS_MAX = 10000 }; /* that are counted of each kind */

struct pool_vitals {
    struct pool_record record;
    bool is_held;
    int64_t accepted_ms[STATE_REVIEW + 1]; /* of the oldest receipt in each unfinished state */
    int64_t slots[HEALTH_COUNT];
};

/* Of a device's drives, each is the worst figure that any has told, or -1. */
enum gauge {
    GAUGE_LIFE_MS,
    GAUGE_DOCUMENTS_LEFT,
    GAUGE_OFD_BACKLOG,
    GAUGE_OFD_AGE_MS,
    GAUGE_DRIFT_MS,
    GAUGE_COUNT
};

struct device_vitals {
    const char *name; /* see core/device_label.h */
    int64_t slots[HEALTH_COUNT];
    int64_t gauges[GAUGE_COUNT];
};

struct review_vitals {
    enum reason kind;
    int64_t count, overdue, opened_ms;
};

struct vitals_query {
    struct job job;
    struct policy policy;

    const struct pool_vitals *pools; /* but for the retired */
    size_t pool_count;
    const struct device_vitals *devices;
    size_t device_count;
    const struct review_vitals *reviews; /* the kinds that have an open one */
    size_t review_count;
    struct subscription_list subscriptions;
    const int64_t *undelivered_ms; /* the time of each one's oldest event that has yet to go */
    int64_t attempt_ms;            /* when the oldest open attempt began */
    int64_t unpruned_ms;           /* the time of the oldest event that retention could remove */
    int64_t reconciled_ms;         /* the earliest of the drives in slots; if never, when it came */
    int64_t live_nodes, dead_nodes;
};

void store_read_vitals(struct store *store, struct vitals_query *query);
