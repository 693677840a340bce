/* A review: something that kvit will not decide by itself, and what an operator may do about it. */
#pragma once

#include "core/ledger.h"

enum review_action {
    ACTION_RESUME,  /* accept what was found as it stands, and unblock the slot */
    ACTION_RECHECK, /* audit the drive again; it is blocked again if nothing has changed */
    ACTION_RETRY,
    ACTION_REJECT,
};

enum { ACTION_COUNT = ACTION_REJECT + 1 };

struct review {
    int64_t id, version;
    enum reason kind;
    bool in_doubt;                      /* its receipt has an open attempt */
    const char *slot, *serial, *detail; /* each may be NULL */
    int64_t drive, receipt;             /* 0 for none */
    struct uuid receipt_id;
    int64_t opened_ms, closed_ms; /* 0 while it is open */
    const struct stray *strays;
    size_t stray_count;
};

bool review_allows(const struct review *review, enum review_action action);

const char *review_action_name(enum review_action action);
MUST_USE bool review_action_find(const char *name, enum review_action *action);
