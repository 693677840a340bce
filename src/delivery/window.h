/*
 * The events that a relay holds in memory, each in a parcel. No I/O and no clock.
 *
 * Of each thread only the first parcel is ready or on its way, and the others follow it. If it is
 * not delivered, they are all set aside behind it. A parcel with a fate that must be written keeps
 * its thread's place here until the store has that, so no later event can slip past in between.
 */
#pragma once

#include "base/map.h"
#include "delivery/sink.h"
#include "store/deliveries.h"

/* What an event is, for a person and for the log. */
struct caption {
    const char *text;
    const char *receipt, *correlation_id; /* "" if it has none */
};

struct parcel {
    struct packed_event message;
    struct delivery_note note;
    struct caption caption;
    int64_t fetched_ms;
    int64_t probes; /* shipments that found the sink down */

    struct parcel *follower;
    TAILQ_ENTRY(parcel) in_source, in_line;
    char text[];
};

TAILQ_HEAD(parcels, parcel);

struct window {
    struct map threads;       /* to the first parcel of each */
    struct parcels from_log;  /* by in_source: those without a fate, in the log's order */
    struct parcels from_disk; /* by in_source: those that have a row, whatever their fate */
    struct parcels ready, noted, saving; /* by in_line */
    size_t count, ready_count, from_disk_count;
};

/* Copies all that the message, the note and the caption point to. */
struct parcel *parcel_new(const struct packed_event *message, const struct delivery_note *note,
                          const struct caption *caption);

void window_init(struct window *window);

/* Frees the parcels. None may be on its way. */
void window_clear(struct window *window);

/* Takes it over. Parcels from the log come in its order. */
void window_add(struct window *window, struct parcel *parcel, bool is_behind);

/* Takes over one that is not to be sent. Its row goes, as if it had been delivered. */
void window_drop(struct window *window, struct parcel *parcel);

/* A ready parcel goes on its way, and comes back to the end of the line or gets its fate. */
void window_take(struct window *window, struct parcel *parcel);
void window_put_back(struct window *window, struct parcel *parcel);
void window_settle(struct window *window, struct parcel *parcel, enum fate fate);

/* The ready parcel that has been a probe the fewest times. */
struct parcel *window_choose_probe(const struct window *window);

/* Every event up to this has a fate, given that the log has been read up to `read`. */
int64_t window_place(const struct window *window, int64_t read);

/* Appends each struct delivery_note that is to be written. They last until window_saved. */
void window_begin_save(struct window *window, struct buffer *notes);
void window_saved(struct window *window);

/* Appends the events that have a row, as int64_t. */
void window_list_held(const struct window *window, struct buffer *events);
