/*
 * All the subscriptions of a node, each with its relay.
 *
 * Of the nodes that have a subscription, the first to take it delivers it until it dies or drops
 * it. One that is slow to learn of its death can repeat an event, but can write nothing.
 */
#pragma once

#include "delivery/subscription.h"
#include "net/loop.h"
#include "store/store.h"

struct delivery *delivery_new(struct loop *loop, struct store *store);

/* Records how far each relay has come, and drains the store for that. */
void delivery_close(struct delivery *delivery);

/* It must have been closed. */
void delivery_free(struct delivery *delivery);

/* Whether delivery_configure can take these. It changes nothing. */
MUST_USE bool delivery_check(struct loop *loop, const struct subscription *subscriptions,
                             size_t count, struct error *error);

/*
 * Copies the subscriptions, of which there is at least one. Those that are as they were go on
 * undisturbed. It drains the store, so a new one has its place before the next receipt comes.
 */
void delivery_configure(struct delivery *delivery, const struct subscription *subscriptions,
                        size_t count);

bool delivery_has(const struct delivery *delivery, const char *name);

/* NULL if the configuration has no such subscription. */
const struct event_filter *delivery_filter(const struct delivery *delivery, const char *name);

/* Nothing more is sent. What is on its way may still land, and is recorded. */
void delivery_stop(struct delivery *delivery);

void delivery_notice(struct delivery *delivery, const struct notice *notice);
