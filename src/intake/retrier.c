#include "intake/retrier.h"

#include <stdlib.h>

#include "api/problem.h"
#include "base/calendar.h"
#include "base/memory.h"
#include "intake/refusal.h"
#include "store/rejections.h"

enum {
    PAUSE_MS = 200,
    OTHERS_FIRST_MS = 2 * SECOND_MS, /* for a command whose account only other nodes may have */
};

struct retrier {
    const struct services *services;
    retrier_account_finder *find_account;
    void *context;
    struct timer *timer;
    bool is_working, is_stopped;
    bool wants_another_pass;
    int64_t strange_since_ms; /* when it last began to meet accounts that it does not have */

    /* The command in hand. */
    struct arena arena;
    struct bytes text;
    struct rejection_query query;
    struct conclude_job job;
};

/* Each step starts from the timer, so that the store can be drained. */
static void go_on(struct retrier *retrier, int64_t delay_ms)
{
    arena_clear(&retrier->arena);
    if (!retrier->is_stopped)
        timer_start(retrier->timer, delay_ms);
}

static void leave_for_later(struct retrier *retrier)
{
    retrier->wants_another_pass = true;
    go_on(retrier, PAUSE_MS);
}

static void on_concluded(struct job *job)
{
    struct retrier *retrier = CONTAINER_OF(job, struct retrier, job.job);

    if (job->succeeded)
        go_on(retrier, 0);
    else
        leave_for_later(retrier);
}

static void conclude(struct retrier *retrier, struct rejection rejection)
{
    rejection.review = retrier->job.rejection.review;
    retrier->job.rejection = rejection;
    retrier->job.job =
        (struct job){.now_ms = loop_wall_ms(retrier->services->loop), .done = on_concluded};
    store_conclude_retry(retrier->services->store, &retrier->job);
}

/* A NULL answer is that to a text which is not JSON. */
static void on_answer(void *context, const struct answer *answer, size_t count)
{
    struct retrier *retrier = context;

    (void)count;
    if (answer != NULL && refusal_delay(answer) != NULL) {
        leave_for_later(retrier);
    } else if (refusal_is_due(answer)) {
        conclude(retrier, refusal_describe(&retrier->arena, answer, retrier->text));
    } else {
        retrier->job.is_accepted = true;
        retrier->job.receipt = answer->record->id;
        conclude(retrier, (struct rejection){0});
    }
}

static void offer(struct retrier *retrier, const struct caller *caller)
{
    struct submission_options options = {
        .caller = caller, .callback = on_answer, .context = retrier};
    struct reading reading = refusal_read(retrier->text);

    if (reading.is_malformed) {
        on_answer(retrier, NULL, 1);
        return;
    }

    struct submission *submission = submission_new(retrier->services->intake, &options, 1);
    submission_add(submission, reading.json, retrier->text);
    json_free(reading.json);
    submission_send(submission);
}

static void take_stranger(struct retrier *retrier, const char *account)
{
    int64_t now_ms = loop_now_ms(retrier->services->loop);

    if (retrier->strange_since_ms == 0)
        retrier->strange_since_ms = now_ms;
    if (store_is_shared(retrier->services->store) &&
        now_ms < retrier->strange_since_ms + OTHERS_FIRST_MS)
        leave_for_later(retrier);
    else
        conclude(retrier, (struct rejection){
                              .code = problem_code(PROBLEM_FORBIDDEN),
                              .detail = arena_format(&retrier->arena,
                                                     "the configuration has neither its source "
                                                     "nor the account \"%s\"",
                                                     account)});
}

static void take(struct retrier *retrier, const struct rejection_record *record)
{
    const struct rejection *rejection = &record->command.rejection;
    const char *account = retrier->find_account(retrier->context, rejection->source);
    const struct caller *caller =
        gate_shop(retrier->services->gate, account != NULL ? account : rejection->account);

    retrier->query.after = record->sequence;
    retrier->text = arena_copy(
        &retrier->arena, record->corrected_by != NULL ? record->correction : record->command.body);
    retrier->job = (struct conclude_job){.sequence = record->sequence,
                                         .retries = record->retries,
                                         .rejection.review = rejection->review};
    if (caller != NULL)
        offer(retrier, caller);
    else
        take_stranger(retrier, rejection->account);
}

static void on_found(struct job *job)
{
    struct retrier *retrier = CONTAINER_OF(job, struct retrier, query.job);

    if (!job->succeeded) {
        go_on(retrier, SECOND_MS);
    } else if (retrier->query.record != NULL) {
        take(retrier, retrier->query.record);
    } else {
        retrier->is_working = false;
        if (retrier->wants_another_pass)
            retrier_rouse(retrier);
        else
            retrier->strange_since_ms = 0;
    }
}

static void find_next(void *context)
{
    struct retrier *retrier = context;

    retrier->query.job =
        (struct job){.now_ms = loop_wall_ms(retrier->services->loop), .done = on_found};
    store_find_rejection(retrier->services->store, &retrier->query);
}

void retrier_rouse(struct retrier *retrier)
{
    retrier->wants_another_pass = retrier->is_working;
    if (retrier->is_working)
        return;
    retrier->is_working = true;
    retrier->query.after = 0;
    go_on(retrier, 0);
}

struct retrier *retrier_new(const struct services *services, retrier_account_finder *find_account,
                            void *context)
{
    struct retrier *retrier = memory_new(1, sizeof *retrier);

    *retrier = (struct retrier){services, find_account, context,
                                timer_new(services->loop, find_next, retrier)};
    retrier_rouse(retrier);
    return retrier;
}

void retrier_stop(struct retrier *retrier)
{
    retrier->is_stopped = true;
    timer_stop(retrier->timer);
}

void retrier_free(struct retrier *retrier)
{
    timer_free(retrier->timer);
    free(retrier);
}
