/*
 * Retention: what has ended long enough ago loses its text, and with it the buyer's contacts.
 *
 * A receipt's own row is never touched, so its key, fingerprint, state and document stay for good.
 * A pass goes through bodies, rejected commands and events, one bounded step to a commit. It looks
 * only at what has not been pruned, so its cost does not depend on history.
 *
 * Ages go by a clock of retention's own, which the store keeps. It follows the wall clock, but
 * never back, and at most twice as fast as time passes. So a clock that is wrong for a day, by
 * however much, takes nothing more than a day early.
 */
#pragma once

#include "core/policy.h"
#include "store/store.h"

/* Where a pass stands. Zeroed, it is at its start. */
struct prune_place {
    int64_t began_ms;        /* by retention's clock */
    int64_t body, rejection; /* the last of each that has been looked at */
};

struct prune_job {
    struct job job;
    const char *node; /* it does nothing unless it is the first of those alive, by name */
    struct policy policy;
    int64_t elapsed_ms; /* since this node's step before, by the monotonic clock */
    int64_t scale;      /* of the step's limits, from 1 */
    struct prune_place from;
    bool scrubs; /* the files are to lose what earlier steps have removed */

    struct prune_place to;
    bool has_more; /* or else the pass has ended */
    size_t removed, spared;
};

void store_prune(struct store *store, struct prune_job *job);

/* Within the store. The next step takes the wall clock's word for the time. */
struct commit;
void retention_stop_clock(struct commit *commit);
