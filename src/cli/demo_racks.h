/* The demo's emulated racks, as the console's playground: its mishaps, and its counters. */
#pragma once

#include "console/console.h"

/* The second rack is the one that goes dark. It has a pool to itself, so that receipts get stuck.
 */
enum { DEMO_RACK_COUNT = 2, DEMO_MAIN_SLOTS = 12, DEMO_MARKET_SLOTS = 6 };

struct demo_rack {
    const char *pool, *inn;
    int slot_count;
    struct emulator *emulator;
};

/* NULL on failure. */
struct demo_racks *demo_racks_new(struct loop *loop, struct error *error);
void demo_racks_free(struct demo_racks *racks);

const struct demo_rack *demo_rack(const struct demo_racks *racks, size_t index);

/* They must outlive the services. */
void demo_racks_offer(struct demo_racks *racks, const struct services *services);

/* Reads the new documents. It must come often, since an archive keeps only the latest in full. */
void demo_racks_count(struct demo_racks *racks);
