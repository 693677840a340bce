/*
 * A sink takes shipments to one kind of destination and says how each went. Order, retries, pauses
 * and reviews are the relay's.
 */
#pragma once

#include <sys/queue.h>

#include "base/uuid.h"
#include "delivery/pace.h"
#include "delivery/subscription.h"
#include "net/loop.h"

/* One event, ready to go. */
struct packed_event {
    struct uuid id;
    const char *key; /* what the sink routes by, or NULL */
    struct bytes body;
};

struct shipment {
    const struct packed_event **messages;
    size_t count; /* up to the subscription's batch */
    bool is_retry;

    /* The sink calls it exactly once, from `send` or later, and then lets go of the shipment. */
    void (*land)(struct shipment *shipment, const struct landing *landing);

    /* The sink's own. */
    TAILQ_ENTRY(shipment) in_line;
    int64_t lined_up_ms;
};

struct sink {
    /* Appends the message's body and its key, which may stay empty. */
    void (*pack)(struct sink *sink, const struct event_record *event, struct uuid id,
                 struct buffer *body, struct buffer *key);
    void (*send)(struct sink *sink, struct shipment *shipment);

    /* Shipments on their way never land. */
    void (*free)(struct sink *sink);

    /* It has many destinations and paces each, so it is never down as a whole. */
    bool paces_itself;
};

/* Each borrows the subscription. */
struct sink *webhook_sink_new(struct loop *loop, const struct subscription *subscription);
struct sink *callback_sink_new(struct loop *loop, const struct subscription *subscription);
struct sink *broker_sink_new(struct loop *loop, const struct subscription *subscription);

/* Whether a webhook's URL and certificates can be used. */
MUST_USE bool webhook_sink_check(struct loop *loop, const struct subscription *subscription,
                                 struct error *error);
