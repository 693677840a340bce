/* Figures added up under their headings, at a constant cost for each. A zeroed abacus is empty. */
#pragma once

#include "fiscal/receipt.h"
#include "fiscal/takings.h"

/* What is not told apart is 0. It has no padding, and is compared as bytes. */
struct heading {
    int32_t day;   /* counted from 1970; for a month, its first */
    uint32_t pool; /* an index into some list of the caller's */
    uint32_t drive;
    uint8_t operation, is_correction;
    uint8_t is_reversal; /* of a surplus document */
    uint8_t share;
};

struct abacus_line {
    struct heading heading;
    struct figures figures;
};

struct abacus {
    struct buffer lines;
    uint32_t *places; /* a hash table of the lines' numbers, from 1 */
    size_t place_count;
};

/* A sum that would pass the range of int64_t stays at its end. */
void abacus_add(struct abacus *abacus, const struct abacus_line *line);
void abacus_clear(struct abacus *abacus);

/* By the heading's fields in their order. Nothing may be added afterwards. */
void abacus_sort(struct abacus *abacus);

static inline struct abacus_line *abacus_lines(const struct abacus *abacus)
{
    return BUFFER_ITEMS(&abacus->lines, struct abacus_line);
}

static inline size_t abacus_count(const struct abacus *abacus)
{
    return BUFFER_COUNT(&abacus->lines, struct abacus_line);
}

/* The stored form of a line, about ten bytes. It leaves out the day and the pool. */
void abacus_pack(struct buffer *out, const struct abacus_line *line);

/* Takes a line off the front. False at the end, and where it is damaged, which leaves some. */
MUST_USE bool abacus_unpack(struct bytes *packed, struct abacus_line *line);
