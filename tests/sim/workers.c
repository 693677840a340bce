#include "workers.h"

#include <stdlib.h>

#include "base/memory.h"
#include "book.h"
#include "clock.h"
#include "database.h"
#include "hazard.h"
#include "history.h"
#include "host.h"
#include "plan.h"
#include "store/job_lanes.h"
#include "store/worker.h"
#include "tally.h"
#include "tenure.h"
#include "world.h"

enum { INTAKE_PER_COMMIT = 256, COMMITS_PER_COMPARISON = 2000 };

struct worker {
    struct db *db;
    struct peers *peers;
    struct loop *loop;
    bool is_writer, has_committed, is_signalled;
    struct job_lanes waiting;
    struct job *taken;
    int64_t taken_ms;
    struct commit *finished, **finished_end;
    struct timer *commit_timer, *signal_timer, *attend_timer;
};

static struct worker *workers[PLAN_NODES_MAX][2]; /* each latest process's reader and writer */
static bool is_hurried;                           /* as it is by a start or a reload */
static bool has_failed;                           /* the latest commit of any process */

static void take_jobs(struct worker *worker)
{
    if (worker->taken != NULL || job_lanes_are_empty(&worker->waiting))
        return;
    worker->taken_ms = clock_now_ms();
    worker->taken =
        job_lanes_take(&worker->waiting, worker->is_writer ? world_span(INTAKE_PER_COMMIT) : 1);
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

static void publish(struct worker *worker, struct commit *commits)
{
    if (commits == NULL)
        return;
    *worker->finished_end = commits;
    while (*worker->finished_end != NULL)
        worker->finished_end = &(*worker->finished_end)->next;
    if (!worker->is_signalled)
        timer_start(worker->signal_timer, world_below(2));
    worker->is_signalled = true;
}

static void attend(void *context)
{
    struct worker *worker = context;

    publish(worker, peers_attend(worker->peers));
    timer_start(worker->attend_timer, peers_pause_ms(worker->peers));
}

/* Tells the checker of a write before any node can learn of it. */
static void witness(struct worker *worker, const struct commit *commit)
{
    struct db *db = plan_is_cluster() ? database_connection() : worker->db;
    bool has_new_roster = tenure_follow(host_of(worker->loop), worker->taken_ms, commit);

    /* No event tells of these, nor of the write-off of a drive that is in no slot. */
    bool reads_fleet =
        !worker->has_committed || is_hurried || has_new_roster || book.awaited != NULL;
    bool is_quiet =
        !reads_fleet && commit->failure == NULL && !commit->has_events && commit->next == NULL;
    size_t news = is_quiet ? 0 : history_follow(db, commit->failure == NULL, reads_fleet);

    /* A start changes no receipt by itself, so any that has changed is of the last process. */
    if (!worker->has_committed && has_failed && news > 0)
        tally("effect", "failed_commit_survived");
    has_failed = commit->failure != NULL;
    if (!worker->has_committed || world_one_in(COMMITS_PER_COMPARISON))
        history_compare(db);
    worker->has_committed = true;
}

static void commit_taken(void *context)
{
    struct worker *worker = context;

    if (worker->peers != NULL)
        attend(worker);

    struct commit *commit = commit_jobs(worker->db, worker->taken);
    CHECK(commit != NULL);
    worker->taken = NULL;
    if (worker->is_writer)
        witness(worker, commit);
    if (worker->peers != NULL)
        peers_note(worker->peers, commit);
    else if (worker->is_writer && commit->failure == NULL &&
             hazard_strikes(HAZARD_COMMIT_UNCONFIRMED))
        disown(commit);
    publish(worker, commit);
    take_jobs(worker);
}

static void signal_loop(void *context)
{
    struct worker *worker = context;
    const struct loop *loop = worker->loop;

    host_may_die(loop, NULL);
    if (loop->frozen_until_ms > clock_now_ms()) {
        tally("cluster", "paused_before_delivery");
        timer_start(worker->signal_timer, 0);
        return;
    }
    worker->is_signalled = false;
    loop->on_readable(loop->readable_context);
}

void workers_hurry(void)
{
    struct worker **own = workers[host_of(host_running())];

    for (size_t i = 0; i < COUNT_OF(*workers); i++) {
        if (own[i]->taken != NULL) {
            timer_stop(own[i]->commit_timer);
            is_hurried = true;
            commit_taken(own[i]);
            is_hurried = false;
        }
    }
}

struct worker *worker_new(struct db *db, int commits_ready, bool groups, struct peers *peers)
{
    struct worker *worker = memory_new(1, sizeof *worker);
    struct loop *loop = host_running();

    (void)commits_ready;
    *worker = (struct worker){.db = db,
                              .peers = peers,
                              .loop = loop,
                              .is_writer = groups,
                              .finished_end = &worker->finished,
                              .commit_timer = timer_new(loop, commit_taken, worker),
                              .signal_timer = timer_new(loop, signal_loop, worker),
                              .attend_timer = timer_new(loop, attend, worker)};
    if (peers != NULL)
        database_on_message(db, attend, worker);
    return workers[host_of(loop)][groups] = worker;
}

void worker_free(struct worker *worker)
{
    CHECK(worker->taken == NULL);
    commit_free_all(worker->finished);
    timer_free(worker->commit_timer);
    timer_free(worker->signal_timer);
    timer_free(worker->attend_timer);
    peers_free(worker->peers);
    db_close(worker->db);
    free(worker);
}

void worker_give(struct worker *worker, struct job *job)
{
    job_lanes_add(&worker->waiting, job);
    take_jobs(worker);
}

struct commit *worker_collect(struct worker *worker)
{
    struct commit *commits = worker->finished;

    worker->finished = NULL;
    worker->finished_end = &worker->finished;
    return commits;
}
