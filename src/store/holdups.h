/*
 * What waits, and why: unfinished receipts by pool and cause, and open reviews by kind.
 *
 * Each pool's totals are exact, and cost nothing to read. Telling its causes apart reads a bounded
 * number of receipts; any beyond those are put under the general cause of their state.
 */
#pragma once

#include "store/store.h"

struct holdup {
    const char *pool, *inn;
    enum state state;
    enum reason reason;            /* in review; REASON_NONE for those that were not read */
    struct waiting_record waiting; /* queued */
    int64_t count, kopecks;
    int64_t oldest_ms; /* when the first was accepted; if sent, when its attempt began */
};

struct review_tally {
    enum reason kind;
    int64_t count, overdue;
    int64_t first_id, oldest_ms;
};

struct holdups_query {
    struct job job;
    bool wants_receipts;
    int64_t patience_ms; /* attempts that are older are counted apart from the rest */

    const struct holdup *holdups; /* by pool; one cause may come twice */
    size_t holdup_count;
    const struct review_tally *tallies;
    size_t tally_count;
};

void store_find_holdups(struct store *store, struct holdups_query *query);
