/*
 * A relay delivers one subscription, at least once and each subject's events in order.
 *
 * It holds a bounded window of events. The rest are in the store: in the log beyond its place, or
 * set aside for a retry or a review. Whenever it is unsure what the store has, it drops the window
 * and starts from there again, which can only repeat events.
 */
#pragma once

#include "delivery/subscription.h"
#include "net/loop.h"
#include "store/store.h"

/* Copies the subscription, and delivers it as soon as no other live node does. */
struct relay *relay_new(struct loop *loop, struct store *store,
                        const struct subscription *subscription);

/* The store must have been drained since it was stopped. Shipments on their way are dropped. */
void relay_free(struct relay *relay);

const struct subscription *relay_subscription(const struct relay *relay);

/* Nothing more is sent from now on. What is on its way may still land, and is recorded. */
void relay_stop(struct relay *relay);

/* With the store drained, gives it all that it has not been told yet. */
void relay_flush(struct relay *relay);

void relay_notice(struct relay *relay, const struct notice *notice);
