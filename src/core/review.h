/* A review: something that kvit will not decide by itself, and what an operator may do about it. */
#pragma once

#include "core/reconciliation.h"

enum review_action {
    ACTION_RESUME,
    ACTION_RECHECK,
    ACTION_CONFIRM,
    ACTION_DISOWN,
    ACTION_RETRY,
    ACTION_REJECT,
    ACTION_WRITE_OFF,
    ACTION_APPROVE,
    ACTION_DISMISS,
    ACTION_RELEASE,
    ACTION_REDELIVER,
    ACTION_DISCARD,
    ACTION_COUNT,
};

/* The receipt that a review is about, as the store has it. */
struct review_receipt {
    struct uuid id;
    const char *pool, *external_id;
    enum state state;
    enum operation operation;
    bool is_correction;
    int64_t total_kopecks;
    bool is_suspected; /* it is in review, and a document that was found may be its own */
};

/* What does not apply is 0 or NULL. */
struct review {
    int64_t id, version;
    enum reason kind;
    enum reason cause; /* of an outage, or the block that a drive was written off under */
    const char *slot;
    const char *subject; /* the name of the device, pool or other thing that it is about */
    int64_t drive, receipt;
    int64_t reference; /* the key of a row, as its kind has it */
    bool in_doubt;     /* its receipt has an open attempt */
    bool is_ready;     /* for the action that ends it well, where that must wait for something */
    int64_t opened_ms, overdue_ms, closed_ms;
    const char *owner;

    /* The evidence. */
    const char *detail;
    uint32_t recorded_number, found_number; /* the drive's last, by the ledger and by itself */
    const char *found_serial;
    const struct stray *strays;
    size_t stray_count;
    struct {
        int64_t count, first_ms, last_ms;
    } attempts; /* at delivering an event */

    /* Read with it, and not stored. */
    const char *serial;
    bool is_drive_unread;
    const struct difference *differences; /* the first few */
    size_t difference_count;
    struct review_receipt about; /* `receipt`, or an undelivered event's, which holds nothing up */
    const char *excerpt; /* of a rejected command; only in lists, since events must not have it */
};

/* What the action would do, in words for the operator. NULL if the review does not allow it. */
const char *review_consequence(const struct review *review, enum review_action action);

/* Whether its evidence has that document, as one that may be its receipt. `serial` may be "". */
bool review_has_candidate(const struct review *review, const char *serial, uint32_t number);

const char *review_action_name(enum review_action action);
MUST_USE bool review_action_find(const char *name, enum review_action *action);
