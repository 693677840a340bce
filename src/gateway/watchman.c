#include "gateway/watchman.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "store/watch.h"

enum { PAUSE_MIN_MS = 100, SOON_MS = 500, PAUSE_MAX_MS = 15000 };

struct watchman {
    struct loop *loop;
    struct store *store;
    const struct policy *policy;
    struct timer *timer;
    struct watch_job job;
    bool is_watching, is_roused, is_halted;
};

/* A review is late by at most a quarter of the shortest wait that it ends. */
static void schedule(struct watchman *watchman)
{
    const struct policy *policy = watchman->policy;
    int64_t pause_ms = lesser(lesser(policy->outage_ms, policy->stall_ms),
                              lesser(policy->doubt_ms, policy->overdue_ms)) /
                       4;

    pause_ms = lesser(greater(pause_ms, PAUSE_MIN_MS), PAUSE_MAX_MS);
    if (!watchman->is_halted)
        timer_start(watchman->timer, watchman->is_roused ? lesser(pause_ms, SOON_MS) : pause_ms);
}

static void on_watched(struct job *job)
{
    struct watchman *watchman = CONTAINER_OF(job, struct watchman, job.job);

    watchman->is_watching = false;
    watchman->is_roused |= !job->succeeded || watchman->job.is_eager;
    if (job->succeeded && watchman->job.newly_overdue > 0)
        log_warning("reviews that have become overdue: %zu; see kvit review",
                    watchman->job.newly_overdue);
    schedule(watchman);
}

static void watch(void *context)
{
    struct watchman *watchman = context;

    watchman->is_watching = true;
    watchman->is_roused = false;
    watchman->job =
        (struct watch_job){.job = {.now_ms = loop_wall_ms(watchman->loop), .done = on_watched},
                           .policy = *watchman->policy};
    store_watch(watchman->store, &watchman->job);
}

void watchman_rouse(struct watchman *watchman)
{
    bool is_waiting_long = !watchman->is_roused && !watchman->is_watching;

    watchman->is_roused = true;
    if (is_waiting_long)
        schedule(watchman);
}

struct watchman *watchman_new(struct loop *loop, struct store *store, const struct policy *policy)
{
    struct watchman *watchman = memory_new(1, sizeof *watchman);

    *watchman = (struct watchman){loop, store, policy, timer_new(loop, watch, watchman)};
    return watchman;
}

void watchman_halt(struct watchman *watchman)
{
    watchman->is_halted = true;
    timer_stop(watchman->timer);
}

void watchman_free(struct watchman *watchman)
{
    if (watchman != NULL)
        timer_free(watchman->timer);
    free(watchman);
}
