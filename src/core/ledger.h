/*
 * The ledger: what the store holds of one drive. And the entry: what a slot asks to have written
 * there, all in one transaction, and only if the ledger is still at the version that it saw.
 */
#pragma once

#include "base/uuid.h"
#include "core/life.h"
#include "fiscal/drive.h"
#include "fiscal/marker.h"

struct attempt {
    int64_t receipt; /* its sequence number; 0 if no attempt is open */
    struct uuid receipt_id;
    struct bytes tags; /* as sent, with the marker */
    struct uuid key;
    const char *endpoint;
    int64_t sent_ms; /* Unix time */
    bool in_review;
    bool is_pinned;
    int64_t refused_by; /* the drive that has refused this receipt before, or 0 */

    /* Another drive that the device says formed it. The slot sets it; its next entry stores it. */
    char other_serial[SERIAL_SIZE];
};

struct ledger {
    int64_t drive; /* 0 if the slot has none on record */
    int64_t version;
    char serial[SERIAL_SIZE];
    uint32_t first_number; /* at first contact */
    uint32_t last_number;  /* every document up to this one is accounted for */
    enum reason block;
    struct attempt attempt;
};

/* A document that is evidence for a block. */
struct stray {
    enum reason reason;
    bool is_short;
    struct marker marker;
    struct attributes attributes;
};

enum { STRAYS_MAX = 16 }; /* kept for one block; further ones are only counted */

struct entry {
    uint32_t last_number;

    enum life_input verdict;      /* on the open attempt, or LIFE_NONE */
    struct attributes attributes; /* if formed */
    struct fault fault;           /* what went wrong, with the attempt or with the slot */

    enum reason block;
    const struct stray *strays;
    size_t stray_count;

    bool claims; /* open an attempt for the next receipt that the drive can form, if any waits */
};
