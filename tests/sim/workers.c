#include "workers.h"

#include <stdlib.h>

#include "base/memory.h"
#include "clock.h"
#include "hazard.h"
#include "history.h"
#include "host.h"
#include "plan.h"
#include "store/lanes.h"
#include "store/worker.h"
#include "tally.h"
#include "world.h"

enum { INTAKE_PER_COMMIT = 256, COMMITS_PER_COMPARISON = 2000 };

struct worker {
    struct db *db;
    struct loop *loop;
    bool is_writer, has_committed;
    struct lanes waiting;
    struct job *taken;
    struct commit *finished, **finished_end;
    struct timer *commit_timer, *signal_timer;
};

static struct worker *workers[2]; /* the reader and the writer of the latest process */
static bool is_hurried;           /* as it is by a start or a reload */
static bool has_failed;           /* the latest commit of any process */

static void take_jobs(struct worker *worker)
{
    if (worker->taken != NULL || lanes_are_empty(&worker->waiting))
        return;
    worker->taken =
        lanes_take(&worker->waiting, worker->is_writer ? world_span(INTAKE_PER_COMMIT) : 1);
    timer_start(worker->commit_timer, hazard_strikes(HAZARD_COMMIT_SLOW)
                                          ? plan_trouble_ms() / 4
                                          : world_between(0, plan->commit_ms));
}

/* store/db.h allows a commit to be reported as failed although it happened. */
static void disown(struct commit *commit)
{
    commit->failure = "the commit was not confirmed";
    commit->notices.size = commit->pools.size = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&commit->jobs, struct job *); i++)
        BUFFER_ITEMS(&commit->jobs, struct job *)[i]->succeeded = false;
}

static void commit_taken(void *context)
{
    struct worker *worker = context;
    struct commit *commit = *worker->finished_end = commit_jobs(worker->db, worker->taken);

    CHECK(commit != NULL);
    worker->taken = NULL;
    while (*worker->finished_end != NULL)
        worker->finished_end = &(*worker->finished_end)->next;
    if (worker->is_writer) {
        bool is_first = !worker->has_committed || is_hurried;
        bool is_quiet =
            !is_first && commit->failure == NULL && !commit->has_events && commit->next == NULL;
        size_t news = is_quiet ? 0 : history_follow(worker->db, commit->failure == NULL, is_first);

        /* A start changes no receipt by itself, so any that has changed is of the last process. */
        if (!worker->has_committed && has_failed && news > 0)
            tally("effect", "failed_commit_survived");
        has_failed = commit->failure != NULL;
        if (!worker->has_committed || world_one_in(COMMITS_PER_COMPARISON))
            history_compare(worker->db);
        worker->has_committed = true;
        if (commit->failure == NULL && hazard_strikes(HAZARD_COMMIT_UNCONFIRMED))
            disown(commit);
    }
    timer_start(worker->signal_timer, world_below(2));
    take_jobs(worker);
}

static void signal_loop(void *context)
{
    const struct loop *loop = ((struct worker *)context)->loop;

    host_may_die(NULL);
    loop->on_readable(loop->readable_context);
}

void workers_hurry(void)
{
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        if (workers[i]->taken != NULL) {
            timer_stop(workers[i]->commit_timer);
            is_hurried = true;
            commit_taken(workers[i]);
            is_hurried = false;
        }
    }
}

struct worker *worker_new(struct db *db, int signal, bool groups, struct peers *peers)
{
    struct worker *worker = memory_new(1, sizeof *worker);

    (void)signal;
    CHECK(peers == NULL);
    *worker = (struct worker){.db = db,
                              .loop = host_loop(),
                              .is_writer = groups,
                              .finished_end = &worker->finished,
                              .commit_timer = timer_new(host_loop(), commit_taken, worker),
                              .signal_timer = timer_new(host_loop(), signal_loop, worker)};
    return workers[groups] = worker;
}

void worker_free(struct worker *worker)
{
    CHECK(worker->taken == NULL && worker->finished == NULL);
    timer_free(worker->commit_timer);
    timer_free(worker->signal_timer);
    db_close(worker->db);
    free(worker);
}

void worker_give(struct worker *worker, struct job *job)
{
    lanes_add(&worker->waiting, job);
    take_jobs(worker);
}

struct commit *worker_collect(struct worker *worker)
{
    struct commit *commits = worker->finished;

    worker->finished = NULL;
    worker->finished_end = &worker->finished;
    return commits;
}
