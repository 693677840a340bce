/* Small receipts and documents for the tests of the core and the store. */
#pragma once

#include "base/arena.h"
#include "core/ledger.h"

#define SPECIMEN_SERIAL "9999078900000001"

/* The id whose every byte is `fill`. */
struct uuid specimen_id(uint8_t fill);

struct specimen {
    const char *name;      /* of its one item; NULL for "tea" */
    int64_t total_kopecks; /* 0 for 300.00 */
    uint8_t marked_as;     /* specimen_id of this gives the marker; 0 for none */
    bool has_no_place;     /* the shop has taken both of the marker's tags */
    const char *extra;     /* the shop's own 1192 */
    bool needs_format_12;
};

/* A sale. */
struct bytes specimen_tags(struct arena *arena, struct specimen specimen);

/* That sale as a drive holds it. */
struct document specimen_document(struct arena *arena, uint32_t number, struct specimen specimen);
