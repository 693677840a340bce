/*
 * Queued receipts that no slot may take yet: those held back for a time, and those whose
 * predecessor is not done. They stay out of the ready queue until then, and each has a timer.
 */
#pragma once

#include "store/store.h"

/* Acts on the waits whose time has come. */
struct sweep_job {
    struct job job;
    int64_t seen_since_ms; /* the `latest_since_ms` of this node's last sweep */

    /* Unix times, or 0 if nothing waits. */
    int64_t next_due_ms, latest_since_ms;
};

void store_sweep(struct store *store, struct sweep_job *job);

/* Within the store. */

struct commit;
struct standing;

/* Puts a queued receipt in the ready queue, or has it wait out its hold. */
void waits_place(struct commit *commit, const struct standing *standing, int64_t now_ms);

/*
 * In place of waits_place, for a new receipt with a predecessor. One that has not come yet gets a
 * placeholder under its own key, so that the two cannot miss each other.
 */
void waits_follow(struct commit *commit, struct standing *standing, struct uuid predecessor,
                  int64_t patience_ms, int64_t now_ms);

/* A receipt with followers has become final. */
void waits_release(struct commit *commit, const struct standing *predecessor, int64_t now_ms);

/* Takes a receipt out of wherever it waits, the ready queue included. */
void waits_withdraw(struct commit *commit, const struct standing *standing);
