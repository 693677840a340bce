/*
 * Why a receipt or a slot is in the state that it is in, or a review is open. The numbers are
 * stored and the codes are public, so neither ever changes.
 */
#pragma once

#include "base/check.h"

enum reason {
    REASON_NONE = 0,

    /* Of a receipt. */
    REASON_NOT_SENT = 1,
    REASON_NOT_FORMED = 2,
    REASON_REFUSED = 3,
    REASON_POISON = 4,
    REASON_DOUBT = 5,
    REASON_OPERATOR = 6,
    REASON_PREDECESSOR_FAILED = 7,
    REASON_PREDECESSOR_LATE = 8,
    REASON_WRONG_FORMAT = 9,
    REASON_RESTORED = 10,
    REASON_FOUND = 11,
    REASON_MAYBE_FORMED = 12,
    REASON_WRITTEN_OFF = 13,

    /* Of a slot that is blocked until a person decides, from the mildest to the gravest. */
    REASON_FOREIGN_DOCUMENT = 20,
    REASON_MISMATCH = 21,
    REASON_LOOKALIKE = 22,
    REASON_DUPLICATE = 23,
    REASON_NUMBER_WENT_BACK = 24,
    REASON_OTHER_DRIVE = 25,
    REASON_REFUSES_ALL = 26,

    /* Of a slot that keeps trying by itself. */
    REASON_UNREACHABLE = 40,
    REASON_DEVICE_ERROR = 41,
    REASON_WRONG_INN = 42,
    REASON_DRIVE_IN_USE = 43,
    REASON_OTHER_ENDPOINT = 44,
    REASON_SPENT = 45,
    REASON_OFD_BEHIND = 46,
    REASON_NO_NODE = 47,

    /* Only of a review. */
    REASON_OUTAGE = 60,
    REASON_STALLED = 61,
    REASON_DRIVE_ENDING = 62,
    REASON_OFD_BACKLOG = 63,
    REASON_CLOCK_DRIFT = 64,
    REASON_POOL_HELD = 65,
    REASON_UNCLAIMED = 66,
    REASON_FOUND_DIFFERS = 67,
    REASON_REPAIR = 68,
    REASON_NODES_DISAGREE = 69,
    REASON_ARCHIVE_DIFFERS = 70,
    REASON_UNDELIVERED = 80,
    REASON_SINK_DOWN = 81,
    REASON_COMMAND_REJECTED = 90,
    REASON_SOURCE_DOWN = 91,
};

static inline bool reason_is_block(enum reason reason)
{
    return reason >= REASON_FOREIGN_DOCUMENT && reason <= REASON_REFUSES_ALL;
}

struct reason_words {
    const char *code;    /* for programs */
    const char *meaning; /* for people */
};

/* Both are NULL for REASON_NONE. */
struct reason_words reason_words(enum reason reason);
MUST_USE bool reason_find(const char *code, enum reason *reason);
