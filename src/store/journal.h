/*
 * Reading the log of events.
 *
 * Write transactions run one at a time, on PostgreSQL too, so sequence numbers rise in the order of
 * commits. Whatever is not yet visible will lie beyond all that is, and a place in the log is just
 * the last number read.
 */
#pragma once

#include "core/event.h"
#include "store/store.h"

struct journal_bounds {
    int64_t incarnation;
    int64_t pruned; /* nothing up to this is left */
    int64_t head;   /* the latest event */
};

/* Whether a place that was given out earlier still means what it did. */
static inline bool journal_has_place(const struct journal_bounds *bounds, int64_t incarnation,
                                     int64_t place)
{
    return incarnation == bounds->incarnation && place >= bounds->pruned && place <= bounds->head;
}

/* One page. The work done for it is bounded, so it may be empty and still not be the last. */
struct journal_page {
    const struct event_filter *filter;
    int64_t after;
    size_t limit;

    const struct event_record *events;
    size_t count;
    int64_t next; /* the `after` of the next page */
};

struct journal_query {
    struct job job;
    struct journal_page page;

    struct journal_bounds bounds;
};

void store_read_journal(struct store *store, struct journal_query *query);

/* The same on every node and at any time, and another for each event, across restores too. */
struct uuid store_event_id(struct store *store, const struct event_record *event);

/* Within the store. */

struct commit;

struct journal_bounds journal_bounds(struct commit *commit);
void journal_read(struct commit *commit, struct journal_page *page, int64_t head);

/* The events with these numbers, in the same order. One that is not there has the sequence 0. */
struct event_record *journal_get(struct commit *commit, const int64_t *sequences, size_t count);

/* The place just before the first event of that time or later, as far as the clock has been even.
 */
int64_t journal_find_time(struct commit *commit, int64_t unix_ms);
