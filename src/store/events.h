/* The log of events. Each is written in the transaction of the change that it tells of. */
#pragma once

#include "store/commit.h"

/* The numbers are stored. */
enum event_kind {
    EVENT_RECEIPT = 0, /* `state` is an enum state */
    EVENT_SLOT = 1,    /* `state` is an enum health */
    EVENT_REVIEW_OPENED = 2,
    EVENT_REVIEW_CLOSED = 3,
    EVENT_IGNORED = 4, /* a verdict came too late to change anything; `state` is its life_input */
};

struct event_row {
    enum event_kind kind;
    int64_t at_ms;
    int64_t receipt, review; /* 0 if it is about none */
    const char *slot;
    int64_t version, state;
    enum reason reason;
    const char *detail;
};

void events_add(struct commit *commit, const struct event_row *event);
