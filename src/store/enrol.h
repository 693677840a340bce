/* Recording a configuration's pools and slots, unless it would break a promise. */
#pragma once

#include "store/store.h"

struct enrolled_pool {
    const char *name, *inn;
};

struct enrolled_slot {
    const char *name, *pool, *device, *endpoint;
};

struct enrolment {
    const struct enrolled_pool *pools;
    size_t pool_count;
    const struct enrolled_slot *slots;
    size_t slot_count;

    /* At a start nothing is known of any slot, and none lives on to finish its attempt. */
    bool is_start;
};

/*
 * Drains the store, before and after. It refuses, changing nothing, to drop a pool that has
 * receipts, to change its INN, or to orphan an attempt in doubt or a pinned receipt.
 */
MUST_USE bool store_enrol(struct store *store, const struct enrolment *enrolment, int64_t now_ms,
                          struct error *error);
