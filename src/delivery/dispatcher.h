/*
 * The half of a relay that faces the sink: it packs events, ships them at the sink's pace, and
 * gives each its fate. What it knows is in memory; the relay carries that to the store.
 */
#pragma once

#include "delivery/window.h"

struct dispatcher {
    struct loop *loop;
    const struct subscription *subscription;
    loop_callback *on_landed; /* it must not call back in here */
    void *context;

    struct sink *sink;
    struct window window;
    size_t capacity; /* of the window */
    struct pace pace;
    LIST_HEAD(, flight) flights;
    int64_t flight_count;
    struct buffer body, key;

    /* For the store. The relay takes the count, and clears the flag. */
    int64_t delivered;
    struct sink_report report;
    bool has_new_report;
};

/* The caller has set the first four members, and zeroed the rest. */
void dispatcher_init(struct dispatcher *dispatcher);
void dispatcher_close(struct dispatcher *dispatcher);

/* Drops every parcel, and goes on from what the store knows. No shipment may be on its way. */
void dispatcher_restart(struct dispatcher *dispatcher, const struct sink_report *report);

/* `retry` is NULL for an event that comes from the log. */
void dispatcher_add(struct dispatcher *dispatcher, const struct event_record *event, struct uuid id,
                    const struct retry *retry, bool is_behind);

/* Ships what may go now. Returns when more may, by loop_now_ms, unless that waits on a landing. */
int64_t dispatcher_ship(struct dispatcher *dispatcher);
