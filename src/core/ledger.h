/*
 * The ledger: what the store holds of one drive. And the entry: what a slot asks to have written
 * there, all in one transaction, and only if the ledger is still at the version that it saw.
 */
#pragma once

#include "base/uuid.h"
#include "core/health.h"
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

/* An operator's word on an archive that could not settle the open attempt. */
struct ruling {
    uint32_t seen_number; /* it covers the documents up to this one; 0 if there is no ruling */
    uint32_t document;    /* the attempt's own, or 0 if none of them is */
};

struct ledger {
    int64_t drive; /* 0 if the slot has none on record */
    int64_t version;
    char serial[SERIAL_SIZE];
    uint32_t first_number; /* at first contact */
    uint32_t last_number;  /* every document up to this one is accounted for */
    uint32_t last_sign;    /* of that document, if it is a receipt formed since first contact */
    enum reason block;
    struct attempt attempt;
    struct ruling ruling;

    /* The store may have forgotten attempts on this drive: see core/archive.h. */
    bool is_unread;

    /* With no drive: `attempt.key` was sent through this endpoint to one that is written off. */
    bool has_abandoned;

    enum mode mode; /* the slot's, which changes without a new version */
};

/* A document that the ledger did not expect. */
struct stray {
    enum reason reason;
    bool is_short;
    bool is_candidate; /* it may be the receipt in question */
    struct marker marker;
    struct attributes attributes;
};

enum { STRAYS_MAX = 16 }; /* shown for one block */

struct entry {
    uint32_t last_number, last_sign;

    enum life_input verdict;      /* on the open attempt, or LIFE_NONE */
    struct attributes attributes; /* if formed */
    struct fault fault;           /* what went wrong, with the attempt or with the slot */

    enum reason block; /* REASON_NONE lifts the one that stands */
    const struct stray *strays;
    size_t stray_count;

    bool is_interim;   /* it only tells of its strays, and the audit goes on */
    bool ends_reading; /* the drive is unread no more */
    bool retires;      /* the drive may be taken out */
    bool claims; /* open an attempt for the next receipt that the drive can form, if any waits */
};
