#include "store/worker.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/thread.h"
#include "store/db_shared.h"
#include "store/job_lanes.h"

/* A commit takes no more new receipts once it has this many, so that drives do not wait long. */
enum { INTAKE_PER_COMMIT = 256 };

struct worker {
    struct db *db;
    struct peers *peers;
    int commits_ready, jobs_ready; /* eventfds: the loop's and its own */
    bool groups;
    pthread_t thread;
    struct buffer given; /* of jobs that it has yet to see; only the loop's thread touches it */

    pthread_mutex_t mutex; /* guards all that follows */
    struct job_lanes waiting;
    struct commit *finished, **finished_end;
    bool is_asleep, is_closing;
};

/* False once the worker is closing. With no jobs, the caller must go to sleep. */
static bool take_jobs(struct worker *worker, struct job **jobs)
{
    pthread_mutex_lock(&worker->mutex);
    *jobs = job_lanes_take(&worker->waiting, worker->groups ? INTAKE_PER_COMMIT : 1);
    worker->is_asleep = *jobs == NULL;

    bool goes_on = !worker->is_closing;
    pthread_mutex_unlock(&worker->mutex);
    return goes_on;
}

static void sleep_until_needed(const struct worker *worker)
{
    bool has_peers = worker->peers != NULL;
    struct pollfd sources[] = {{worker->jobs_ready, POLLIN},
                               {has_peers ? db_descriptor(worker->db) : -1, POLLIN}};
    eventfd_t count;

    CHECK(poll(sources, COUNT_OF(sources), has_peers ? peers_pause_ms(worker->peers) : -1) >= 0 ||
          errno == EINTR);
    if (sources[0].revents != 0)
        CHECK(eventfd_read(worker->jobs_ready, &count) == 0);
}

/* Lets go of the mutex. */
static void unlock_and_wake(struct worker *worker)
{
    bool was_asleep = worker->is_asleep;

    worker->is_asleep = false;
    pthread_mutex_unlock(&worker->mutex);
    if (was_asleep)
        CHECK(eventfd_write(worker->jobs_ready, 1) == 0);
}

static void publish(struct worker *worker, struct commit *commits)
{
    if (commits == NULL)
        return;
    pthread_mutex_lock(&worker->mutex);
    *worker->finished_end = commits;
    while (*worker->finished_end != NULL)
        worker->finished_end = &(*worker->finished_end)->next;
    pthread_mutex_unlock(&worker->mutex);
    CHECK(eventfd_write(worker->commits_ready, 1) == 0);
}

static void *work(void *context)
{
    struct worker *worker = context;

    for (struct job *jobs; take_jobs(worker, &jobs);) {
        if (worker->peers != NULL)
            publish(worker, peers_attend(worker->peers));
        if (jobs == NULL) {
            sleep_until_needed(worker);
            continue;
        }

        struct commit *commits = commit_jobs(worker->db, jobs);
        if (worker->peers != NULL)
            peers_note(worker->peers, commits);
        publish(worker, commits);
    }
    return NULL;
}

struct worker *worker_new(struct db *db, int commits_ready, bool groups, struct peers *peers)
{
    struct worker *worker = memory_new(1, sizeof *worker);

    *worker = (struct worker){.db = db,
                              .peers = peers,
                              .commits_ready = commits_ready,
                              .jobs_ready = eventfd(0, EFD_CLOEXEC),
                              .groups = groups,
                              .mutex = PTHREAD_MUTEX_INITIALIZER,
                              .finished_end = &worker->finished};
    CHECK(worker->jobs_ready >= 0);
    worker->thread = thread_start(groups ? "kvit-writer" : "kvit-reader", work, worker);
    return worker;
}

void worker_free(struct worker *worker)
{
    pthread_mutex_lock(&worker->mutex);
    worker->is_closing = true;
    unlock_and_wake(worker);
    pthread_join(worker->thread, NULL);
    commit_free_all(worker->finished); /* only news, which nobody awaits any more */
    peers_free(worker->peers);
    close(worker->jobs_ready);
    db_close(worker->db);
    buffer_clear(&worker->given);
    free(worker);
}

void worker_give(struct worker *worker, struct job *job)
{
    if (worker->given.size == 0)
        CHECK(eventfd_write(worker->commits_ready, 1) == 0);
    buffer_add(&worker->given, &job, sizeof(struct job *));
}

static void hand_over(struct worker *worker)
{
    pthread_mutex_lock(&worker->mutex);
    for (size_t i = 0; i < BUFFER_COUNT(&worker->given, struct job *); i++)
        job_lanes_add(&worker->waiting, BUFFER_ITEMS(&worker->given, struct job *)[i]);
    unlock_and_wake(worker);
    worker->given.size = 0;
}

struct commit *worker_collect(struct worker *worker)
{
    if (worker->given.size > 0)
        hand_over(worker);
    pthread_mutex_lock(&worker->mutex);
    struct commit *commits = worker->finished;
    worker->finished = NULL;
    worker->finished_end = &worker->finished;
    pthread_mutex_unlock(&worker->mutex);
    return commits;
}
