/*
 * Reconciles the drive of one slot: see core/reconciliation.h. It deals with the store by itself,
 * and has the slot read one document at a time, between receipts.
 */
#pragma once

#include "core/slot.h"
#include "net/loop.h"
#include "store/store.h"

struct site;

/* Gives the slot a SLOT_ERRAND. */
typedef void errand_callback(void *context, struct errand errand);

/* Borrows its arguments. It does nothing until it is first roused. */
struct reconciler *reconciler_new(struct site *site, const struct slot *slot, const char *name,
                                  errand_callback *callback, void *context);

/* At any time: a job that is still in the store ends unheard. */
void reconciler_free(struct reconciler *reconciler);

/* The slot's drive, the policy or what the store has may have changed. */
void reconciler_rouse(struct reconciler *reconciler);

/* The slot has run the errand. */
void reconciler_hear(struct reconciler *reconciler, const struct reply *reply, int64_t took_ms);
