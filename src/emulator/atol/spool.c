#include "emulator/atol/spool.h"

#include <stdlib.h>

#include "base/memory.h"

enum { BYTES_PER_BUCKET = 256 };

static struct spool_job **place_of(const struct spool *spool, const char *uuid)
{
    uint64_t hash = 0;

    for (const char *next = uuid; *next != '\0'; next++)
        hash = hash * 131 + (uint8_t)*next;

    struct spool_job **place = &spool->buckets[faults_mix(hash) % spool->bucket_count];
    while (*place != NULL && strcmp((*place)->uuid, uuid) != 0)
        place = &(*place)->same_hash;
    return place;
}

struct spool_job *spool_find(const struct spool *spool, const char *uuid)
{
    return *place_of(spool, uuid);
}

static size_t size_of(const struct spool_job *job)
{
    size_t size = sizeof *job + job->count * sizeof *job->tasks;

    for (size_t i = 0; i < job->count; i++)
        size += job->tasks[i].text == NULL ? 0 : strlen(job->tasks[i].text);
    return size;
}

static void forget(struct spool *spool, struct spool_job *job)
{
    TAILQ_REMOVE(&spool->finished, job, link);
    *place_of(spool, job->uuid) = job->same_hash;
    spool->bytes -= size_of(job);
    spool->remembered--;
    for (size_t i = 0; i < job->count; i++)
        free(job->tasks[i].text);
    shelf_give_back(job);
}

/* Forgets the oldest finished jobs that are past the budget, but keeps `least` in any case. */
static void trim(struct spool *spool, size_t budget_bytes, int64_t least)
{
    struct spool_job *job = TAILQ_FIRST(&spool->finished);

    while (spool->bytes > budget_bytes && spool->remembered > least) {
        struct spool_job *next = TAILQ_NEXT(job, link);

        forget(spool, job);
        job = next;
    }
}

/* The tasks that have not run get the status `rest`. */
static void finish(struct spool *spool, struct spool_job *job, enum task_status rest)
{
    for (; job->done < job->count; job->done++)
        task_skip(&job->tasks[job->done], rest);
    TAILQ_REMOVE(&spool->queue, job, link);
    TAILQ_INSERT_TAIL(&spool->finished, job, link);
    spool->queued--;
    spool->remembered++;
    spool->bytes += size_of(job);
}

static void pause_in(struct spool *spool, enum spool_phase phase, int64_t delay_ms)
{
    spool->phase = phase;
    timer_start(spool->timer, delay_ms);
}

static void after_task(struct spool *spool, struct spool_job *job)
{
    enum task_status status = job->tasks[job->done].status;

    spool->phase = SPOOL_IDLE;
    if (status == TASK_BLOCKED) {
        pause_in(spool, SPOOL_BLOCKED, spool->till->settings.late_ms);
    } else if (++job->done == job->count || status == TASK_ERROR) {
        spool->ready++;
        finish(spool, job, TASK_INTERRUPTED);
    }
}

static void complete_task(struct spool *spool, struct spool_job *job, int64_t took_ms)
{
    spool->till->counters.busy_ms += took_ms;
    task_run(&job->tasks[job->done], spool->desk, spool->till, took_ms);
    after_task(spool, job);
}

static void begin_task(struct spool *spool, struct spool_job *job)
{
    int64_t duration_ms = task_duration_ms(&job->tasks[job->done], spool->till);

    job->tasks[job->done].status = TASK_IN_PROGRESS;
    if (duration_ms == 0) {
        complete_task(spool, job, 0);
    } else {
        spool->task_started_ms = loop_now_ms(spool->till->shared->loop);
        pause_in(spool, SPOOL_WORKING, duration_ms);
    }
}

static bool stalls(struct spool *spool, struct spool_job *job)
{
    if (job->has_begun)
        return false;
    job->has_begun = true;
    return faults_strike(&spool->till->faults, FAULT_STALLED, job->has_receipt);
}

void spool_run(struct spool *spool)
{
    while (spool->phase == SPOOL_IDLE && spool->queued > 0 && till_is_reachable(spool->till)) {
        struct spool_job *job = TAILQ_FIRST(&spool->queue);

        if (stalls(spool, job))
            pause_in(spool, SPOOL_STALLED, spool->till->settings.late_ms);
        else
            begin_task(spool, job);
    }
    trim(spool, spool->budget_bytes, SPOOL_REMEMBERED_MIN);
}

static void on_timer(void *context)
{
    struct spool *spool = context;
    struct spool_job *job = TAILQ_FIRST(&spool->queue);

    switch (spool->phase) {
    case SPOOL_IDLE:
        UNREACHABLE();
    case SPOOL_STALLED:
        spool->phase = SPOOL_IDLE;
        break;
    case SPOOL_WORKING:
        complete_task(spool, job, loop_now_ms(spool->till->shared->loop) - spool->task_started_ms);
        break;
    case SPOOL_BLOCKED:
        task_recover(&job->tasks[job->done], spool->till);
        after_task(spool, job);
        break;
    }
    spool_run(spool);
}

void spool_add(struct spool *spool, const struct json *request)
{
    const struct json *tasks = json_get(request, "request");
    size_t count = json_count(tasks);
    struct spool_job *job = shelf_take(&spool->shelf, sizeof *job + count * sizeof *job->tasks);

    CHECK(count > 0 && count <= UINT16_MAX);
    *job = (struct spool_job){.has_receipt = task_has_receipt(tasks), .count = (uint16_t)count};
    for (size_t i = 0; i < count; i++)
        task_init(&job->tasks[i], spool->desk, spool->till, json_at(tasks, i));
    TEXT_COPY(job->uuid, json_text(json_get(request, "uuid")));

    struct spool_job **place = place_of(spool, job->uuid);
    CHECK(*place == NULL);
    *place = job;
    TAILQ_INSERT_TAIL(&spool->queue, job, link);
    spool->queued++;
    spool_run(spool);
}

bool spool_cancel(struct spool *spool, struct spool_job *job)
{
    if (job->tasks[0].status != TASK_WAIT)
        return false;
    if (job == TAILQ_FIRST(&spool->queue)) {
        timer_stop(spool->timer);
        spool->phase = SPOOL_IDLE;
    }
    spool->canceled++;
    finish(spool, job, TASK_CANCELED);
    spool_run(spool);
    return true;
}

void spool_init(struct spool *spool, struct till *till, struct task_desk *desk, size_t budget_bytes)
{
    *spool = (struct spool){
        .till = till,
        .desk = desk,
        .timer = timer_new(till->shared->loop, on_timer, spool),
        .budget_bytes = budget_bytes,
        .shelf = shelf_make(budget_bytes),
        .bucket_count = SPOOL_REMEMBERED_MIN + budget_bytes / BYTES_PER_BUCKET,
    };
    spool->buckets = memory_new(spool->bucket_count, sizeof(struct spool_job *));
    TAILQ_INIT(&spool->queue);
    TAILQ_INIT(&spool->finished);
}

void spool_clear(struct spool *spool)
{
    for (struct spool_job *job = TAILQ_FIRST(&spool->queue), *next; job != NULL; job = next) {
        next = TAILQ_NEXT(job, link);
        finish(spool, job, TASK_CANCELED);
    }
    trim(spool, 0, 0);
    shelf_clear(&spool->shelf);
    free(spool->buckets);
    timer_free(spool->timer);
}
