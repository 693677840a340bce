/*
 * The job queue of one register, and the service's memory of finished jobs.
 *
 * Jobs run in order, one task at a time, however late that is and whether or not anybody still
 * waits. A uuid is refused while its job is remembered, and the oldest finished jobs are forgotten
 * once they pass a budget of memory. The timer runs only while a task takes its time.
 */
#pragma once

#include <sys/queue.h>

#include "emulator/atol/task.h"

enum {
    SPOOL_UUID_MAX = 36,
    SPOOL_WAITING_MAX = 1000,
    SPOOL_REMEMBERED_MIN = 32, /* finished jobs, whatever the budget */
};

struct spool_job {
    TAILQ_ENTRY(spool_job) link;
    struct spool_job *same_hash;
    char uuid[SPOOL_UUID_MAX + 1];
    bool has_receipt;
    bool has_begun; /* it has come to the head of the queue */
    uint16_t done, count;
    struct task tasks[];
};

enum spool_phase { SPOOL_IDLE, SPOOL_STALLED, SPOOL_WORKING, SPOOL_BLOCKED };

struct spool {
    struct till *till;
    struct task_desk *desk;
    struct timer *timer;
    enum spool_phase phase;
    int64_t task_started_ms;
    TAILQ_HEAD(, spool_job) queue, finished;
    int64_t queued, remembered, ready, canceled;
    size_t bytes, budget_bytes; /* of the finished jobs */
    struct shelf shelf;
    struct spool_job **buckets;
    size_t bucket_count;
};

void spool_init(struct spool *spool, struct till *till, struct task_desk *desk,
                size_t budget_bytes);
void spool_clear(struct spool *spool);

/* Valid until the spool next changes. */
struct spool_job *spool_find(const struct spool *spool, const char *uuid);

/* Queues a well-formed request with a new uuid, and runs whatever takes no time. */
void spool_add(struct spool *spool, const struct json *request);

/* False if the job is no longer waiting. */
MUST_USE bool spool_cancel(struct spool *spool, struct spool_job *job);

/* Goes on with the queue, if it can. */
void spool_run(struct spool *spool);
