/* The log of events. Each is written in the transaction of the change that it tells of. */
#pragma once

#include "core/event.h"
#include "store/commit.h"

struct event_row {
    enum event_kind kind;
    int64_t at_ms;
    int64_t receipt, review; /* 0 if it is about none */
    const char *slot;
    int64_t version, state; /* a slot's events are given their versions here */
    enum reason reason;
    const char *detail;
};

void events_add(struct commit *commit, const struct event_row *event);

/* Likewise for events of the kind EVENT_SLOT, each of another slot, in one round trip. */
void events_add_for_slots(struct commit *commit, const struct event_row *events, size_t count);

/* Subscribers read all of it, so it must quote nothing from the command's receipt. */
void events_add_rejection(struct commit *commit, int64_t now_ms, const struct rejection *rejection);
