/* All the subscriptions of a node, each with its relay. */
#pragma once

#include "delivery/subscription.h"
#include "net/loop.h"
#include "store/store.h"

struct delivery *delivery_new(struct loop *loop, struct store *store);

/* It must have been configured with none. */
void delivery_free(struct delivery *delivery);

/* Whether delivery_configure can take these. It changes nothing. */
MUST_USE bool delivery_check(struct loop *loop, const struct subscription *subscriptions,
                             size_t count, struct error *error);

/*
 * Copies the subscriptions. One that is as it was goes on undisturbed. One that is new or has
 * changed is recorded in the store, and is not delivered until it is started. One that goes
 * first records how far it has come, for which the store is drained.
 */
void delivery_configure(struct delivery *delivery, const struct subscription *subscriptions,
                        size_t count);

bool delivery_has(const struct delivery *delivery, const char *name);

/*
 * Whether this node delivers a subscription, or with NULL every one. Neither call does anything the
 * second time. A start takes the subscription in the store, so a node that is slow to stop can
 * repeat an event, but cannot move the place or set anything aside.
 */
void delivery_start(struct delivery *delivery, const char *name);
void delivery_stop(struct delivery *delivery, const char *name);

void delivery_notice(struct delivery *delivery, const struct notice *notice);
