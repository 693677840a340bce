#include "intake/vigil.h"

#include <stdlib.h>

#include "base/calendar.h"
#include "base/memory.h"
#include "store/alarms.h"

struct vigil {
    const struct services *services;
    const struct consumer *consumer;
    struct timer *timer;
    int64_t connected_ms; /* when it was last seen so, or when the vigil began */

    /* At first a review may be open from before. */
    enum told { TOLD_NOTHING, TOLD_UP, TOLD_DOWN } told;
    bool is_in_store;
    struct alarm_job job;
    struct error detail;
};

static void wait_a_while(struct vigil *vigil)
{
    timer_start(vigil->timer, lesser(vigil->services->policy->outage_ms, SECOND_MS));
}

static void on_told(struct job *job)
{
    struct vigil *vigil = CONTAINER_OF(job, struct vigil, job.job);

    vigil->is_in_store = false;
    if (!job->succeeded)
        vigil->told = TOLD_NOTHING;
    wait_a_while(vigil);
}

static void look(void *context)
{
    struct vigil *vigil = context;
    const struct services *services = vigil->services;
    struct broker_status status = consumer_status(vigil->consumer);
    int64_t now_ms = loop_now_ms(services->loop);
    enum told truth = vigil->told;

    if (status.state == BROKER_UP || status.state == BROKER_STANDBY) {
        vigil->connected_ms = now_ms;
        truth = TOLD_UP;
    } else if (now_ms - vigil->connected_ms >= services->policy->outage_ms) {
        truth = TOLD_DOWN;
    }
    if (truth == vigil->told) {
        wait_a_while(vigil);
        return;
    }
    TEXT_FORMAT(vigil->detail.text, "on node %s: %s", services->node,
                status.state == BROKER_DOWN ? status.failure.text : "it is still connecting");
    vigil->told = truth;
    vigil->is_in_store = true;
    vigil->job.job = (struct job){.now_ms = loop_wall_ms(services->loop), .done = on_told};
    vigil->job.detail = truth == TOLD_DOWN ? vigil->detail.text : NULL;
    store_set_alarm(services->store, &vigil->job);
}

struct vigil *vigil_new(const struct services *services, const char *source,
                        const struct consumer *consumer)
{
    struct vigil *vigil = memory_new(1, sizeof *vigil);

    *vigil = (struct vigil){.services = services,
                            .consumer = consumer,
                            .timer = timer_new(services->loop, look, vigil),
                            .connected_ms = loop_now_ms(services->loop),
                            .job = {.kind = REASON_SOURCE_DOWN, .subject = source}};
    timer_start(vigil->timer, 0);
    return vigil;
}

void vigil_free(struct vigil *vigil)
{
    if (vigil == NULL)
        return;
    if (vigil->is_in_store)
        store_drain(vigil->services->store);
    timer_free(vigil->timer);
    free(vigil);
}
