#include "gateway/pruner.h"

#include <stdlib.h>

#include "base/memory.h"
#include "store/retention.h"

enum {
    PAUSE_MIN_MS = 100,
    PAUSE_MAX_MS = 60000,
    SPARED_PER_MS = 20, /* so that looking again at what must stay takes little of the writer */
};

/* A loop that is behind with its timers takes steps rarely, so they grow to keep up with it. */
enum { LATENESS_PER_SCALE_MS = 20, SCALE_MAX = 4 };

struct pruner {
    struct loop *loop;
    struct store *store;
    const struct policy *policy;
    struct timer *timer;
    struct prune_job job;
    char node[256], next_node[256]; /* the job borrows the first */
    size_t spared;                  /* in this pass */
    int64_t stepped_ms, due_ms;
    int64_t scrub_due_ms; /* INT64_MAX while none is owed. An earlier process may have owed one */
    bool is_pruning, is_halted;
};

static int64_t pause_after_pass_ms(const struct pruner *pruner)
{
    int64_t pause_ms = lesser(pruner->policy->retention_ms / 20, PAUSE_MAX_MS);

    return greater(greater(pause_ms, PAUSE_MIN_MS), (int64_t)pruner->spared / SPARED_PER_MS);
}

static void step_after(struct pruner *pruner, int64_t pause_ms)
{
    pruner->due_ms = loop_now_ms(pruner->loop) + pause_ms;
    timer_start(pruner->timer, pause_ms);
}

static void on_pruned(struct job *base)
{
    struct pruner *pruner = CONTAINER_OF(base, struct pruner, job.job);
    struct prune_job *job = &pruner->job;

    pruner->is_pruning = false;
    if (pruner->is_halted)
        return;
    if (base->succeeded && job->scrubs)
        pruner->scrub_due_ms = INT64_MAX;
    if (job->removed > 0)
        pruner->scrub_due_ms =
            lesser(pruner->scrub_due_ms,
                   loop_now_ms(pruner->loop) + lesser(job->policy.retention_ms, HOUR_MS));
    pruner->spared += job->spared;
    if (base->succeeded && job->has_more) {
        step_after(pruner, 0);
        return;
    }
    step_after(pruner, pause_after_pass_ms(pruner));
    pruner->spared = 0;
    job->to = (struct prune_place){0};
}

static void prune(void *context)
{
    struct pruner *pruner = context;
    int64_t now_ms = loop_now_ms(pruner->loop), late_ms = greater(now_ms - pruner->due_ms, 0);

    if (pruner->policy->retention_ms == 0)
        return;
    pruner->is_pruning = true;
    TEXT_COPY(pruner->node, pruner->next_node);
    pruner->job =
        (struct prune_job){.job = {.now_ms = loop_wall_ms(pruner->loop), .done = on_pruned},
                           .node = pruner->node,
                           .policy = *pruner->policy,
                           .elapsed_ms = now_ms - pruner->stepped_ms,
                           .scale = lesser(1 + late_ms / LATENESS_PER_SCALE_MS, SCALE_MAX),
                           .from = pruner->job.to,
                           .scrubs = now_ms >= pruner->scrub_due_ms};
    pruner->stepped_ms = now_ms;
    store_prune(pruner->store, &pruner->job);
}

void pruner_rouse(struct pruner *pruner, const char *node)
{
    TEXT_COPY(pruner->next_node, node);
    if (!pruner->is_pruning && !pruner->is_halted && pruner->policy->retention_ms != 0)
        step_after(pruner, 0);
}

struct pruner *pruner_new(struct loop *loop, struct store *store, const struct policy *policy)
{
    struct pruner *pruner = memory_new(1, sizeof *pruner);

    *pruner = (struct pruner){loop, store, policy, timer_new(loop, prune, pruner),
                              .stepped_ms = loop_now_ms(loop)};
    return pruner;
}

void pruner_halt(struct pruner *pruner)
{
    pruner->is_halted = true;
    timer_stop(pruner->timer);
}

void pruner_free(struct pruner *pruner)
{
    if (pruner != NULL)
        timer_free(pruner->timer);
    free(pruner);
}
