#include "intake/source.h"

#include <stdlib.h>

#include "base/calendar.h"
#include "base/log.h"
#include "base/memory.h"
#include "brokers/consumer.h"
#include "core/backoff.h"
#include "intake/refusal.h"
#include "intake/source_watch.h"
#include "store/rejections.h"
#include "wire/rejection.h"

enum {
    /* The loop does nothing else while it reads a round, so a round is kept short. */
    ROUND_MESSAGES_MAX = 256,
    ROUND_BYTES_MAX = 1 << 20, /* it may be passed by one message */
    DELAY_MAX_MS = SECOND_MS,
};

/* The oldest messages, from their submission until they are settled. */
struct round {
    struct arena arena;
    bool is_malformed[ROUND_MESSAGES_MAX]; /* then it has no answer */
    size_t count;
    size_t decided, repeats; /* those before the first that must be offered again */
    const char *delay;
    struct reject_job job;
};

struct source {
    const struct services *services;
    struct arena arena;
    struct source_settings settings;
    struct consumer *consumer;
    struct source_watch *watch;
    struct timer *timer;
    struct round round;
    bool is_in_store;
    bool is_idle; /* neither in the store nor waiting for the timer */
    int64_t delays;
    int64_t width; /* of a round: it falls to 1, to single out a command that the store refuses */
    struct source_report report;
};

/* The next round starts from the timer, so that the store can be drained. */
static void end_round(struct source *source)
{
    struct round *round = &source->round;
    uint32_t chance = loop_random_below(source->services->loop, UINT32_MAX);

    consumer_settle(source->consumer, round->decided);
    source->report.accepted += (int64_t)(round->decided - round->repeats - round->job.count);
    source->report.repeats += (int64_t)round->repeats;
    source->report.rejected += (int64_t)round->job.count;
    source->report.delay = round->delay;
    source->delays = round->decided > 0 ? 0 : source->delays + 1;
    source->width = round->decided > 0 ? lesser(2 * source->width, ROUND_MESSAGES_MAX) : 1;
    timer_start(source->timer,
                round->delay == NULL ? 0 : backoff_ms(source->delays, DELAY_MAX_MS, chance));
    arena_clear(&round->arena);
    source->is_in_store = false;
}

static void on_rejections_stored(struct job *job)
{
    struct source *source = CONTAINER_OF(job, struct source, round.job.job);
    struct round *round = &source->round;

    if (!job->succeeded) {
        round->decided = round->repeats = round->job.count = 0;
        round->delay = REFUSAL_STORE_DELAY;
    }
    for (size_t i = 0; i < round->job.count; i++) {
        const struct rejection *rejection = &round->job.commands[i].rejection;

        if (rejection->review != 0)
            log_write(LEVEL_WARNING,
                      ABOUT(.correlation_id = rejection->correlation_id,
                            .external_id = rejection->external_id, .pool = rejection->pool,
                            .reason = rejection->code, .source = source->settings.name,
                            .review = rejection->review),
                      "source \"%s\" brought a command that is refused (%s); see review %lld",
                      source->settings.name, rejection->code, (long long)rejection->review);
    }
    end_round(source);
}

static void refuse(struct source *source, struct message *message, const struct answer *answer)
{
    struct round *round = &source->round;
    struct buffer mark = {0};

    if (round->job.commands == NULL)
        round->job.commands = arena_new(&round->arena, round->count, sizeof *round->job.commands);

    struct rejected_command *command = &round->job.commands[round->job.count++];
    *command = (struct rejected_command){.rejection =
                                             refusal_describe(&round->arena, answer, message->body),
                                         .place = message->place,
                                         .body = message->body,
                                         .size = message->size};
    command->rejection.account = source->settings.account;
    command->rejection.source = source->settings.name;

    rejection_write_reason(&mark, NULL, &command->rejection);
    message->refusal = memory_copy_text(buffer_text(&mark));
    buffer_clear(&mark);
}

static void on_answers(void *context, const struct answer *answers, size_t count)
{
    struct source *source = context;
    struct round *round = &source->round;
    struct message *message = consumer_first(source->consumer);

    (void)count;
    for (; round->decided < round->count; round->decided++, message = consumer_next(message)) {
        const struct answer *answer = round->is_malformed[round->decided] ? NULL : answers++;

        if (answer != NULL && (round->delay = refusal_delay(answer)) != NULL)
            break;
        free(message->refusal); /* of an earlier round, which the store failed */
        message->refusal = NULL;
        if (refusal_is_due(answer)) {
            refuse(source, message, answer);
        } else {
            message->receipt = answer->record->id;
            round->repeats += answer->admission == ADMISSION_REPEAT;
        }
    }
    if (round->job.count == 0) {
        end_round(source);
        return;
    }
    round->job.job =
        (struct job){.now_ms = loop_wall_ms(source->services->loop), .done = on_rejections_stored};
    store_reject(source->services->store, &round->job);
}

/* A round that is offered again is charged again, so it must leave some of the rate to others. */
static size_t size_round(struct source *source, const struct account *account)
{
    int64_t most = lesser(account->rate_per_s, source->width);
    size_t count = 0, bytes = 0;

    for (const struct message *message = consumer_first(source->consumer);
         message != NULL && count < (size_t)most && bytes < ROUND_BYTES_MAX;
         message = consumer_next(message)) {
        count++;
        bytes += message->body.size;
    }
    return count;
}

static void begin_round(void *context)
{
    struct source *source = context;
    struct round *round = &source->round;
    struct submission_options options = {
        .caller = gate_shop(source->services->gate, source->settings.account),
        .callback = on_answers,
        .context = source};
    struct message *message = consumer_first(source->consumer);

    source->is_idle = message == NULL;
    if (source->is_idle)
        return;
    *round = (struct round){.count = size_round(source, options.caller->account)};
    source->is_in_store = true;

    struct submission *submission =
        submission_new(source->services->intake, &options, round->count);
    for (size_t i = 0; i < round->count; i++, message = consumer_next(message)) {
        struct reading reading = refusal_read(message->body);

        round->is_malformed[i] = reading.is_malformed;
        if (!reading.is_malformed)
            submission_add(submission, reading.json, message->body);
        json_free(reading.json);
    }
    submission_send(submission);
}

static void on_messages(void *context)
{
    if (((struct source *)context)->is_idle)
        begin_round(context);
}

struct source *source_new(const struct services *services, const struct source_settings *settings)
{
    struct source *source = memory_new(1, sizeof *source);
    struct arena *arena = &source->arena;

    source->services = services;
    source->settings = (struct source_settings){arena_copy_text(arena, settings->name),
                                                arena_copy_text(arena, settings->account),
                                                broker_copy(arena, &settings->broker)};
    source->report.settings = &source->settings;
    source->is_idle = true;
    source->width = ROUND_MESSAGES_MAX;
    source->timer = timer_new(services->loop, begin_round, source);
    source->consumer =
        consumer_new(services->loop, settings->name, &settings->broker, on_messages, source);
    source->watch = source_watch_new(services, source->settings.name, source->consumer);
    return source;
}

void source_stop(struct source *source)
{
    if (source->is_in_store)
        store_drain(source->services->store);
    source_watch_free(source->watch);
    source->watch = NULL;
    timer_stop(source->timer);
    consumer_stop(source->consumer);
}

void source_free(struct source *source)
{
    CHECK(!source->is_in_store);
    consumer_free(source->consumer);
    timer_free(source->timer);
    arena_clear(&source->arena);
    free(source);
}

struct source_report source_report(const struct source *source)
{
    struct source_report report = source->report;

    report.status = consumer_status(source->consumer);
    return report;
}
