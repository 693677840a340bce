/*
 * The ready queue. Receipts wait in their pool's queue, and a slot takes the oldest that its drive
 * can form. The queue has a lane for each set of formats, so a claim never walks over receipts
 * that it cannot take, and its cost depends on neither the backlog nor the history.
 */
#pragma once

#include "store/commit.h"

struct queue_place {
    const char *pool;
    int64_t receipt;
    unsigned formats;

    /* A drive that has refused the receipt, and for a while leaves it to the others; or 0. */
    int64_t shunned_drive;
    int64_t now_ms;
};

void queue_add(struct commit *commit, const struct queue_place *place);

struct queue_claim {
    const char *pool;
    enum format format;
    int64_t drive;
    int64_t now_ms;
    int64_t receipt; /* set to what it took off the queue, or 0 */
};

/* Serves all the claims with one sync. It may reorder the array. */
void queue_deal(struct commit *commit, struct queue_claim **claims, size_t count);
