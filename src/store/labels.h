/*
 * What a filter needs to know of the events in the log, read in runs of bounded length.
 *
 * Nearly all events say that a receipt is queued, sent or done. Those have no index, which would
 * cost every receipt three more writes, so a filter that wants any of them reads the log in order.
 * The other types are rare and have one: a filter for those alone leaps over the rest.
 */
#pragma once

#include "core/event.h"
#include "store/commit.h"

struct labelled_event {
    int64_t sequence;
    struct event_label label;
};

/* In the log's order. It has all that the filter passes up to `through`, and may have others. */
struct label_run {
    const struct labelled_event *items;
    size_t count;
    int64_t through;
};

/* The run that follows `after`, which must lie before `head`, the latest event. */
struct label_run labels_read(struct commit *commit, const struct event_filter *filter,
                             int64_t after, int64_t head);
