#include "intake/waiters.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "base/memory.h"

enum { BUCKETS = 4096 };

struct wait {
    struct waiter *waiter;
    int64_t receipt; /* 0 once it is in no bucket */
    LIST_ENTRY(wait) in_bucket;
};

struct waiter {
    struct timer *timer;
    loop_callback *callback;
    void *context;
    size_t count, left;
    struct wait waits[];
};

struct waiters {
    struct loop *loop;
    LIST_HEAD(, wait) buckets[BUCKETS];
};

static void drop(struct wait *wait)
{
    LIST_REMOVE(wait, in_bucket);
    wait->receipt = 0;
    wait->waiter->left--;
}

void waiter_end(struct waiter *waiter)
{
    loop_callback *callback = waiter->callback;
    void *context = waiter->context;

    for (size_t i = 0; i < waiter->count; i++)
        if (waiter->waits[i].receipt != 0)
            drop(&waiter->waits[i]);
    timer_free(waiter->timer);
    free(waiter);
    callback(context);
}

static void on_timeout(void *waiter)
{
    waiter_end(waiter);
}

struct waiter *waiter_new(struct waiters *waiters, const int64_t *receipts, size_t count,
                          int64_t timeout_ms, loop_callback *callback, void *context)
{
    struct waiter *waiter = memory_new(1, sizeof *waiter + count * sizeof(struct wait));

    *waiter = (struct waiter){timer_new(waiters->loop, on_timeout, waiter), callback, context,
                              count, count};
    for (size_t i = 0; i < count; i++) {
        struct wait *wait = &waiter->waits[i];

        *wait = (struct wait){.waiter = waiter, .receipt = receipts[i]};
        LIST_INSERT_HEAD(&waiters->buckets[receipts[i] % BUCKETS], wait, in_bucket);
    }
    timer_start(waiter->timer, timeout_ms);
    return waiter;
}

/* Ends a bucket's waits for that receipt, or with 0 all of them. */
static void end_waits(struct wait *first, int64_t receipt)
{
    for (struct wait *wait = first, *next; wait != NULL; wait = next) {
        next = LIST_NEXT(wait, in_bucket);
        if (receipt != 0 && wait->receipt != receipt)
            continue;
        drop(wait);
        if (wait->waiter->left == 0)
            waiter_end(wait->waiter);
    }
}

void waiters_notice(struct waiters *waiters, int64_t receipt)
{
    end_waits(LIST_FIRST(&waiters->buckets[receipt % BUCKETS]), receipt);
}

void waiters_end_all(struct waiters *waiters)
{
    for (size_t i = 0; i < BUCKETS; i++)
        end_waits(LIST_FIRST(&waiters->buckets[i]), 0);
}

struct waiters *waiters_new(struct loop *loop)
{
    struct waiters *waiters = memory_new(1, sizeof *waiters);

    waiters->loop = loop;
    return waiters;
}

void waiters_free(struct waiters *waiters)
{
    free(waiters);
}
