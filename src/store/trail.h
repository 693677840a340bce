/* The audit trail: all that operators have done, each written in the commit that did it. */
#pragma once

#include "store/store.h"

/* Lists it, in either order. */
struct trail_query {
    struct job job;
    struct page page;
    int64_t review; /* or 0 for all */

    const struct trail_record *records;
    size_t count;
};

void store_list_trail(struct store *store, struct trail_query *query);

/* Within the store. */

struct commit;

void trail_add(struct commit *commit, const struct trail_record *record);
