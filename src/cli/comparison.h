/* The work of kvit reconcile: a shop's orders and the server's receipts, brought together. */
#pragma once

#include "base/calendar.h"
#include "base/map.h"
#include "cli/client.h"
#include "cli/order_list.h"
#include "store/collation.h"

struct compared_pool {
    const char *name;
    bool has_orders;
};

/* The caller sets the first group, and zeroes the rest. Each failure is printed here. */
struct comparison {
    const char *path;
    struct order_list list; /* open */
    struct client *client;
    const char *pool;            /* that the user has named, or NULL */
    int32_t first_day, last_day; /* likewise, or 0; at the end, the period if there is one */

    struct collation *collation;
    struct compared_pool *pools; /* the token's, and first the one of rows that name none */
    size_t pool_count;
    struct map pools_by_name;
    int64_t orders, orders_elsewhere, receipts;
    struct arena arena;
};

/* Leaves the collation ready for its last visit. */
MUST_USE bool comparison_make(struct comparison *comparison);
void comparison_clear(struct comparison *comparison);

/* When that day begins in this machine's zone, and the zone's offset then. */
struct local_time comparison_midnight(int32_t day);
