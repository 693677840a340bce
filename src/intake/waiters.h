/* Waiting for receipts to become final, with a time limit. */
#pragma once

#include "net/loop.h"

struct waiters *waiters_new(struct loop *loop);

/* No waiter may be left. */
void waiters_free(struct waiters *waiters);

/* The receipt with this sequence number has become final. */
void waiters_notice(struct waiters *waiters, int64_t receipt);

void waiters_end_all(struct waiters *waiters);

/*
 * Copies the sequence numbers, of which there must be one at least. Once all have become final,
 * the time is up or it is ended, the waiter frees itself and calls back.
 */
struct waiter *waiter_new(struct waiters *waiters, const int64_t *receipts, size_t count,
                          int64_t timeout_ms, loop_callback *callback, void *context);
void waiter_end(struct waiter *waiter);
