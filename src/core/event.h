/* An event: one row of the log, joined with what it tells of. And who may see which. */
#pragma once

#include "core/record.h"
#include "core/review.h"

/* The numbers are stored. Each has a line in the table of event.c. */
enum event_kind {
    EVENT_RECEIPT = 0, /* `state` is an enum state */
    EVENT_SLOT = 1,    /* `state` is an enum health */
    EVENT_REVIEW_OPENED = 2,
    EVENT_REVIEW_CLOSED = 3,
    EVENT_IGNORED = 4, /* a verdict came too late to change anything; `state` is its life_input */
    EVENT_REJECTED = 5,
    EVENT_REVIEW_OVERDUE = 6,
};

enum { EVENT_KINDS_MAX = 16 };

/* What an event is about. */
enum event_topic { TOPIC_NONE, TOPIC_RECEIPT, TOPIC_COMMAND, TOPIC_SLOT, TOPIC_REVIEW };

/* TOPIC_NONE for a kind that is only on record, and is never published. */
enum event_topic event_topic(enum event_kind kind);

/* A command that was not accepted. What could not be read from it is NULL. */
struct rejection {
    const char *account, *source;
    const char *pool, *external_id, *correlation_id;
    const char *code, *detail;
    const char *errors; /* a JSON array, or NULL */
    int64_t review;     /* that holds its body, or 0 */
};

struct event_record {
    int64_t sequence, incarnation; /* together they are never used twice */
    int64_t at_ms;
    enum event_kind kind;
    int64_t state, version;

    /* The one that its topic names, as the event left it. */
    const struct receipt_record *receipt;
    const struct rejection *rejection;
    const struct slot_record *slot; /* without its drive */
    const struct review *review;
};

/* Events of one thread tell of one thing, and go out in order. */
struct thread_text {
    char text[136];
};

struct thread_text event_thread(const struct event_record *event);

struct event_type_text {
    char text[48];
};

/* kvit.receipt.done */
struct event_type_text event_type(enum event_kind kind, int64_t state);

/* A set of types. A zeroed one is empty. */
struct event_types {
    uint32_t states[EVENT_KINDS_MAX];
};

/*
 * Adds the types that `pattern` names: one, or all that start with what stands before a final *.
 * Slots and reviews are named only `for_operator`. False if it names none.
 */
MUST_USE bool event_types_add(struct event_types *types, const char *pattern, bool for_operator);

/* Every type that such a reader may see. */
struct event_types event_types_all(bool for_operator);

/* How commands end: the final states of receipts, and rejections. */
struct event_types event_types_final(void);

/* Sorted by text_order. */
struct names {
    const char *const *items;
    size_t count;
};

/* False for NULL. */
bool names_have(struct names names, const char *name);

struct event_filter {
    struct event_types types;
    struct names pools; /* none for all */

    /*
     * A rejected command may name any pool, or none. With an account, the filter passes all of that
     * account's. Else with pools, it passes those of their senders that name no other pool.
     */
    const char *account;
    struct names senders;

    bool needs_callback; /* only receipts that came with an address to call */
};

/* What a filter goes by. */
struct event_label {
    enum event_kind kind;
    int64_t state;
    const char *pool, *account; /* each may be NULL */
};

bool event_passes(const struct event_filter *filter, const struct event_label *label);
bool event_record_passes(const struct event_filter *filter, const struct event_record *event);
