/* The timer of the store's watch: see store/watch.h. */
#pragma once

#include "net/loop.h"
#include "store/store.h"

/* Borrows the policy. It does nothing until it is first roused. */
struct watchman *watchman_new(struct loop *loop, struct store *store, const struct policy *policy);

/* It must have been halted, and the store drained since. */
void watchman_free(struct watchman *watchman);

/* Has the next watch come within a second. */
void watchman_rouse(struct watchman *watchman);

void watchman_halt(struct watchman *watchman);
