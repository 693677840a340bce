#include "intake/source_watch.h"

#include <stdlib.h>

#include "base/calendar.h"
#include "base/memory.h"
#include "store/alarms.h"

struct source_watch {
    const struct services *services;
    const struct consumer *consumer;
    struct timer *timer;
    int64_t connected_ms; /* when it was last seen so, or when the watch began */

    /* At first a review may be open from before. */
    enum told { TOLD_NOTHING, TOLD_UP, TOLD_DOWN } told;
    bool is_in_store;
    struct alarm_job job;
    struct error detail;
};

static void wait_a_while(struct source_watch *watch)
{
    timer_start(watch->timer, lesser(watch->services->policy->outage_ms, SECOND_MS));
}

static void on_told(struct job *job)
{
    struct source_watch *watch = CONTAINER_OF(job, struct source_watch, job.job);

    watch->is_in_store = false;
    if (!job->succeeded)
        watch->told = TOLD_NOTHING;
    wait_a_while(watch);
}

static void look(void *context)
{
    struct source_watch *watch = context;
    const struct services *services = watch->services;
    struct broker_status status = consumer_status(watch->consumer);
    int64_t now_ms = loop_now_ms(services->loop);
    enum told truth = watch->told;

    if (status.state == BROKER_UP || status.state == BROKER_STANDBY) {
        watch->connected_ms = now_ms;
        truth = TOLD_UP;
    } else if (now_ms - watch->connected_ms >= services->policy->outage_ms) {
        truth = TOLD_DOWN;
    }
    if (truth == watch->told) {
        wait_a_while(watch);
        return;
    }
    TEXT_FORMAT(watch->detail.text, "on node %s: %s", services->node,
                status.state == BROKER_DOWN ? status.failure.text : "it is still connecting");
    watch->told = truth;
    watch->is_in_store = true;
    watch->job.job = (struct job){.now_ms = loop_wall_ms(services->loop), .done = on_told};
    watch->job.detail = truth == TOLD_DOWN ? watch->detail.text : NULL;
    store_set_alarm(services->store, &watch->job);
}

struct source_watch *source_watch_new(const struct services *services, const char *source,
                                      const struct consumer *consumer)
{
    struct source_watch *watch = memory_new(1, sizeof *watch);

    *watch = (struct source_watch){.services = services,
                                   .consumer = consumer,
                                   .timer = timer_new(services->loop, look, watch),
                                   .connected_ms = loop_now_ms(services->loop),
                                   .job = {.kind = REASON_SOURCE_DOWN, .subject = source}};
    timer_start(watch->timer, 0);
    return watch;
}

void source_watch_free(struct source_watch *watch)
{
    if (watch == NULL)
        return;
    if (watch->is_in_store)
        store_drain(watch->services->store);
    timer_free(watch->timer);
    free(watch);
}
