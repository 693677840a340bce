#include "gateway/sweeper.h"

#include <stdlib.h>

#include "base/memory.h"
#include "store/waits.h"

enum {
    PAUSE_MAX_MS = 5000, /* waits are on the wall clock, which may jump */
    RETRY_MS = 1000,
};

struct sweeper {
    struct loop *loop;
    struct store *store;
    struct timer *timer;
    struct sweep_job job;
    int64_t due_ms; /* that the timer is set for, or 0 */
    bool is_sweeping, is_halted;
};

static void on_swept(struct job *job)
{
    struct sweeper *sweeper = CONTAINER_OF(job, struct sweeper, job.job);

    sweeper->is_sweeping = false;
    sweeper->due_ms = 0;
    if (job->succeeded)
        sweeper->job.seen_since_ms = sweeper->job.latest_since_ms;
    sweeper_expect(sweeper, job->succeeded ? sweeper->job.next_due_ms : job->now_ms + RETRY_MS);
}

static void sweep(void *context)
{
    struct sweeper *sweeper = context;

    sweeper->is_sweeping = true;
    sweeper->job.job = (struct job){.now_ms = loop_wall_ms(sweeper->loop), .done = on_swept};
    store_sweep(sweeper->store, &sweeper->job);
}

/* A sweep that is under way sees each wait whose notice comes before its own end. */
void sweeper_expect(struct sweeper *sweeper, int64_t due_ms)
{
    if (due_ms == 0 || sweeper->is_sweeping || sweeper->is_halted ||
        (sweeper->due_ms != 0 && sweeper->due_ms <= due_ms))
        return;

    int64_t now_ms = loop_wall_ms(sweeper->loop);
    sweeper->due_ms = lesser(due_ms, now_ms + PAUSE_MAX_MS);
    timer_start(sweeper->timer, sweeper->due_ms - now_ms);
}

struct sweeper *sweeper_new(struct loop *loop, struct store *store)
{
    struct sweeper *sweeper = memory_new(1, sizeof *sweeper);

    *sweeper = (struct sweeper){loop, store, timer_new(loop, sweep, sweeper)};
    sweeper_expect(sweeper, loop_wall_ms(loop));
    return sweeper;
}

void sweeper_halt(struct sweeper *sweeper)
{
    sweeper->is_halted = true;
    timer_stop(sweeper->timer);
}

void sweeper_free(struct sweeper *sweeper)
{
    if (sweeper != NULL)
        timer_free(sweeper->timer);
    free(sweeper);
}
