/*
 * What may go wrong with one slot, and the dice that decide when.
 *
 * A draw depends only on the seed, the slot, the fault and how often that fault was drawn before.
 * So the same receipts meet the same faults, however the slots and the polls interleave.
 */
#pragma once

#include "base/text.h"

enum { FAULT_CERTAIN = 1000000, FAULT_SCALE = 6 }; /* probabilities are in millionths */

enum fault_kind {
    /* Of any request. */
    FAULT_REQUEST_LOST,
    FAULT_REQUEST_LATE,
    FAULT_REQUEST_LATE_SILENT,
    FAULT_REPLY_LOST,
    FAULT_REPLY_SILENT,
    /* Of any job. */
    FAULT_STALLED,
    /* Just before a receipt. */
    FAULT_DRIVE_SWAPPED,
    FAULT_DRIVE_WOUND_BACK,
    FAULT_FOREIGN_RECEIPT,
    FAULT_SHIFT_EXPIRED,
    /* How a valid receipt ends. */
    FAULT_CONTENT_REFUSAL,
    FAULT_ERROR_WITHOUT_DOCUMENT,
    FAULT_ERROR_WITH_DOCUMENT,
    FAULT_BLOCKED_WITHOUT_DOCUMENT,
    FAULT_BLOCKED_WITH_DOCUMENT,
    FAULT_READY_NO_RECEIPT,
    FAULT_READY_NO_RESULT,
    FAULT_NOT_PRINTED,
    FAULT_RUN_TWICE,
    /* Of the archive. */
    FAULT_SHORT_RECORD,
    FAULT_READ_ERROR,

    /* Only Shtrih-M has the rest. Of any request. */
    FAULT_REPLY_DAMAGED,
    FAULT_DEAF,
    FAULT_NUMBER_SKIPPED,
    FAULT_CUT,
    /* As a receipt is opened. */
    FAULT_SHIFT_ONLY,
    FAULT_DOCUMENT_STUCK,
    /* Of a document's tags. */
    FAULT_READ_REFUSED,
    FAULT_TAGS_CUT,
    FAULT_EMPTY_NUMBERS,

    FAULT_NONE,
};

struct faults {
    uint64_t seed;
    int64_t rolls;
    struct fault_odds {
        int64_t probability;
        int64_t armed; /* it is certain this many more times */
        int64_t draws, fired;
    } of[FAULT_NONE];
};

const char *faults_name(enum fault_kind kind);
MUST_USE bool faults_find(const char *name, enum fault_kind *kind, struct error *error);

/*
 * Whether the fault fires now. `aimed` says that this is an occasion that armed faults wait for:
 * a receipt, and not a poll or a status job.
 */
bool faults_strike(struct faults *faults, enum fault_kind kind, bool aimed);

/* The first of a range of faults that fires, or FAULT_NONE. The rest are not drawn. */
enum fault_kind faults_strike_one(struct faults *faults, enum fault_kind first,
                                  enum fault_kind last, bool aimed);

/* Uniform in [0, bound), without disturbing the draws. */
int64_t faults_roll(struct faults *faults, int64_t bound);

/* Scatters the bits of a number. */
uint64_t faults_mix(uint64_t value);
