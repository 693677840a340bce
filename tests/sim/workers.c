#include "workers.h"

#include <stdlib.h>

#include "base/memory.h"
#include "clock.h"
#include "hazard.h"
#include "history.h"
#include "host.h"
#include "plan.h"
#include "store/worker.h"
#include "world.h"

struct worker {
    struct db *db;
    struct loop *loop;
    bool is_writer, has_committed;
    struct job *waiting, **waiting_end;
    struct job *taken;
    struct commit *finished, **finished_end;
    struct timer *commit_timer, *signal_timer;
};

static struct worker *workers[2]; /* the reader and the writer of the latest process */

static void take_jobs(struct worker *worker)
{
    if (worker->taken != NULL || worker->waiting == NULL)
        return;

    struct job *last = worker->taken = worker->waiting;
    while (worker->is_writer && last->next != NULL)
        last = last->next;
    worker->waiting = last->next;
    last->next = NULL;
    if (worker->waiting == NULL)
        worker->waiting_end = &worker->waiting;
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

    worker->taken = NULL;
    while (*worker->finished_end != NULL)
        worker->finished_end = &(*worker->finished_end)->next;
    if (worker->is_writer) {
        history_follow(worker->db, commit->failure == NULL);
        if (!worker->has_committed || world_one_in(2000))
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
            commit_taken(workers[i]);
        }
    }
}

struct worker *worker_new(struct db *db, int signal, bool groups)
{
    struct worker *worker = memory_new(1, sizeof *worker);

    (void)signal;
    *worker = (struct worker){.db = db,
                              .loop = host_loop(),
                              .is_writer = groups,
                              .waiting_end = &worker->waiting,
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
    job->next = NULL;
    *worker->waiting_end = job;
    worker->waiting_end = &job->next;
    take_jobs(worker);
}

struct commit *worker_collect(struct worker *worker)
{
    struct commit *commits = worker->finished;

    worker->finished = NULL;
    worker->finished_end = &worker->finished;
    return commits;
}
