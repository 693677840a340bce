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

    bool keeps_all; /* retention is off, so its clock is to start afresh: see retention.h */

    /* The node that enrols: see nodes.h. */
    const char *node;
    const char *settings; /* that nodes must agree on: for each part, "\nNAME=DIGEST" */
    int64_t token, generation;
    int64_t lease_ms; /* 0 if it has the store to itself */
    int64_t stamp;    /* for the roster */
};

/*
 * Drains the store, before and after. It refuses, changing nothing, to drop a pool that has
 * receipts, to change its INN, or to take away a slot that no other node offers while it has an
 * attempt in doubt or a pinned receipt, or a restored pool has yet to see its drive.
 */
MUST_USE bool store_enrol(struct store *store, const struct enrolment *enrolment, int64_t now_ms,
                          struct error *error);

/* Within the store. */

struct commit;

/* The part of those checks that concerns slots. */
MUST_USE bool enrol_keeps_work(struct commit *commit, const struct enrolment *enrolment,
                               struct error *error);

/* Records a configuration that is in force already, and so cannot be refused. */
void enrol_again(struct commit *commit, const struct enrolment *enrolment, int64_t now_ms);
