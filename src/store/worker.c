#include "store/worker.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "base/memory.h"

/*
 * A drive waits for each of its slot's commits, so results go ahead of intake: a commit takes
 * every other job that is waiting, but no more new receipts once it has this many.
 */
enum { INTAKE_PER_COMMIT = 256 };

struct line {
    struct job *first, **end;
};

struct worker {
    struct db *db;
    int signal;
    bool groups;
    pthread_t thread;

    pthread_mutex_t mutex; /* guards all that follows */
    pthread_cond_t has_news;
    struct line intake, other;
    struct commit *finished, **finished_end;
    bool is_closing;
};

static void line_add(struct line *line, struct job *job)
{
    if (line->first == NULL)
        line->end = &line->first;
    job->next = NULL;
    *line->end = job;
    line->end = &job->next;
}

static size_t line_move_one(struct line *from, struct line *to)
{
    struct job *job = from->first;

    from->first = job->next;
    line_add(to, job);
    return job->weight;
}

/* Blocks until there are jobs. NULL once the worker is closing. */
static struct job *take_jobs(struct worker *worker)
{
    struct line taken = {0};

    pthread_mutex_lock(&worker->mutex);
    while (worker->intake.first == NULL && worker->other.first == NULL && !worker->is_closing)
        pthread_cond_wait(&worker->has_news, &worker->mutex);
    while (worker->other.first != NULL && (worker->groups || taken.first == NULL))
        line_move_one(&worker->other, &taken);
    for (size_t weight = 0; worker->intake.first != NULL && weight < INTAKE_PER_COMMIT;)
        weight += line_move_one(&worker->intake, &taken);
    pthread_mutex_unlock(&worker->mutex);
    return taken.first;
}

static void publish(struct worker *worker, struct commit *commits)
{
    pthread_mutex_lock(&worker->mutex);
    *worker->finished_end = commits;
    while (*worker->finished_end != NULL)
        worker->finished_end = &(*worker->finished_end)->next;
    pthread_mutex_unlock(&worker->mutex);
    CHECK(eventfd_write(worker->signal, 1) == 0);
}

static void *work(void *context)
{
    struct worker *worker = context;

    for (struct job *jobs; (jobs = take_jobs(worker)) != NULL;)
        publish(worker, commit_jobs(worker->db, jobs));
    return NULL;
}

struct worker *worker_new(struct db *db, int signal, bool groups)
{
    struct worker *worker = memory_new(1, sizeof *worker);
    sigset_t all, before;

    *worker = (struct worker){.db = db,
                              .signal = signal,
                              .groups = groups,
                              .mutex = PTHREAD_MUTEX_INITIALIZER,
                              .has_news = PTHREAD_COND_INITIALIZER,
                              .finished_end = &worker->finished};

    /* Signals are the loop's. That includes SIGXFSZ, so a file size limit is a failed write. */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    CHECK(pthread_create(&worker->thread, NULL, work, worker) == 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_setname_np(worker->thread, groups ? "kvit-writer" : "kvit-reader");
    return worker;
}

void worker_free(struct worker *worker)
{
    pthread_mutex_lock(&worker->mutex);
    worker->is_closing = true;
    pthread_mutex_unlock(&worker->mutex);
    pthread_cond_signal(&worker->has_news);
    pthread_join(worker->thread, NULL);
    CHECK(worker->finished == NULL);
    db_close(worker->db);
    free(worker);
}

void worker_give(struct worker *worker, struct job *job)
{
    pthread_mutex_lock(&worker->mutex);
    line_add(job->kind->rank == RANK_ACCEPT ? &worker->intake : &worker->other, job);
    pthread_mutex_unlock(&worker->mutex);
    pthread_cond_signal(&worker->has_news);
}

struct commit *worker_collect(struct worker *worker)
{
    pthread_mutex_lock(&worker->mutex);
    struct commit *commits = worker->finished;
    worker->finished = NULL;
    worker->finished_end = &worker->finished;
    pthread_mutex_unlock(&worker->mutex);
    return commits;
}
