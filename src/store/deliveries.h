/*
 * What a relay reads and writes: its subscription's place in the log, and the events set aside.
 *
 * A relay first takes the subscription, which it can unless another live node has it, and all that
 * it does afterwards names that tenure. Once another has taken it, or an operator has moved its
 * place, the relay's writes change nothing.
 */
#pragma once

#include "store/journal.h"

struct tenure {
    const char *subscription;
    int64_t holder, rewinds;
};

enum tenure_state { TENURE_HOLDS, TENURE_MOVED, TENURE_LOST };

/* How the subscription's sink is doing. Zeroed, it is well. */
struct sink_report {
    int64_t down_ms; /* since when it has taken nothing */
    bool needs_review;
    struct error failure;
};

/* One that the store does not know yet gets its place at the log's end, or at its start. */
struct subscriber {
    const char *name, *type;
    bool starts_in_past;
};

/* Records the subscriptions of a node's configuration, and lets go of any other that it has. */
struct declare_job {
    struct job job;
    const char *node;
    const struct subscriber *subscribers;
    size_t count;
};

void store_declare_subscriptions(struct store *store, struct declare_job *job);

struct take_job {
    struct job job;
    const char *node;
    struct subscriber subscriber;

    enum tenure_state state; /* the rest is set if it holds */
    struct tenure tenure;
    int64_t place;
    struct sink_report sink;
};

void store_take_subscription(struct store *store, struct take_job *job);

/* Where an event of the log stands among those set aside. */
enum placing {
    PLACING_FREE,
    PLACING_BEHIND, /* an earlier one of its thread waits there */
    PLACING_ASIDE,  /* it is there itself: the place was stored later than it was */
};

struct retry {
    const struct event_record *event;
    int64_t attempts, first_ms;
};

struct fetch_query {
    struct job job;
    struct tenure tenure;
    struct journal_page page;
    size_t retry_limit;
    int64_t wait_max_ms; /* a retry that is further off was timed before the clock went back */
    int64_t *held;       /* events set aside that the relay has already; the query sorts them */
    size_t held_count;

    enum tenure_state state;
    bool is_paused; /* then nothing is read */
    int64_t head;
    const enum placing *placings; /* of the page's events */
    const struct retry *retries;
    size_t retry_count;
    int64_t due_ms; /* with a retry_limit: when to ask for retries again, or INT64_MAX */
};

void store_fetch_deliveries(struct store *store, struct fetch_query *query);

/* What became of an event that is set aside, or is to be. */
struct delivery_note {
    enum fate {
        FATE_OPEN,
        FATE_DELIVERED,
        FATE_RETRY,  /* at `due_ms` */
        FATE_BEHIND, /* it is due when the earlier ones of its thread have gone */
        FATE_REVIEW,
    } fate;
    int64_t event;
    const char *thread;
    bool is_aside; /* it has a row already */
    int64_t attempts, first_ms, last_ms, due_ms;
    const char *detail; /* for the review */
};

struct save_job {
    struct job job;
    struct tenure tenure;
    int64_t place, delivered; /* the second is added to the count */
    const struct delivery_note *notes;
    size_t note_count;
    struct sink_report sink;

    enum tenure_state state; /* nothing is written unless it holds */
};

void store_save_deliveries(struct store *store, struct save_job *job);

/* Within the store. */

/* An operator's decision on the review of an event: it is tried afresh, or is dropped. */
void deliveries_decide(struct commit *commit, const struct review *review, bool redelivers,
                       int64_t now_ms);

/* Drops what is set aside beyond a place, with its reviews. */
void deliveries_drop_after(struct commit *commit, const char *subscription, int64_t place,
                           int64_t now_ms);
