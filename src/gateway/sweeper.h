/* The timer of the receipts that wait in the store: it has the store sweep when one is due. */
#pragma once

#include "net/loop.h"
#include "store/store.h"

/* Its first sweep is at once. */
struct sweeper *sweeper_new(struct loop *loop, struct store *store);

/* It must have been halted, and the store drained since. */
void sweeper_free(struct sweeper *sweeper);

/* A wait ends at that Unix time. */
void sweeper_expect(struct sweeper *sweeper, int64_t due_ms);

void sweeper_halt(struct sweeper *sweeper);
