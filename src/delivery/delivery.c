#include "delivery/delivery.h"

#include <stdlib.h>

#include "base/memory.h"
#include "delivery/relay.h"
#include "delivery/sink.h"

struct delivery {
    struct loop *loop;
    struct store *store;
    struct relay **relays;
    size_t count;
};

struct delivery *delivery_new(struct loop *loop, struct store *store)
{
    struct delivery *delivery = memory_new(1, sizeof *delivery);

    *delivery = (struct delivery){loop, store};
    return delivery;
}

void delivery_free(struct delivery *delivery)
{
    if (delivery == NULL)
        return;
    CHECK(delivery->count == 0);
    free(delivery->relays);
    free(delivery);
}

bool delivery_check(struct loop *loop, const struct subscription *subscriptions, size_t count,
                    struct error *error)
{
    struct error cause;

    for (size_t i = 0; i < count; i++)
        if (subscriptions[i].kind == SINK_WEBHOOK &&
            !webhook_sink_check(loop, &subscriptions[i], &cause))
            return FAIL(error, "subscription \"%s\": %s", subscriptions[i].name, cause.text);
    return true;
}

/* Ends the relays from the `first` on. They get their notices to the last. */
static void retire(struct delivery *delivery, size_t first)
{
    for (size_t i = first; i < delivery->count; i++)
        relay_stop(delivery->relays[i]);
    store_drain(delivery->store);
    for (size_t i = first; i < delivery->count; i++)
        relay_flush(delivery->relays[i]);
    store_drain(delivery->store);
    while (delivery->count > first)
        relay_free(delivery->relays[--delivery->count]);
}

void delivery_close(struct delivery *delivery)
{
    retire(delivery, 0);
}

/* Moves the relays that stay to the front, and returns how many they are. */
static size_t sort_out(struct delivery *delivery, const struct subscription *subscriptions,
                       size_t count)
{
    size_t kept = 0;

    for (size_t i = 0; i < delivery->count; i++) {
        struct relay *relay = delivery->relays[i];
        size_t found = 0;

        while (found < count &&
               !subscription_equal(relay_subscription(relay), &subscriptions[found]))
            found++;
        if (found < count) {
            delivery->relays[i] = delivery->relays[kept];
            delivery->relays[kept++] = relay;
        }
    }
    return kept;
}

/* Should it fail, each relay still records its subscription when it takes it. */
static void declare(const struct delivery *delivery, const struct subscription *subscriptions,
                    size_t count)
{
    struct subscriber *subscribers = memory_new(count, sizeof *subscribers);
    struct declare_job job = {
        {loop_wall_ms(delivery->loop)}, subscriptions->node, subscribers, count};

    for (size_t i = 0; i < count; i++)
        subscribers[i] = subscription_subscriber(&subscriptions[i]);
    store_declare_subscriptions(delivery->store, &job);
    store_drain(delivery->store);
    free(subscribers);
}

void delivery_configure(struct delivery *delivery, const struct subscription *subscriptions,
                        size_t count)
{
    retire(delivery, sort_out(delivery, subscriptions, count));
    declare(delivery, subscriptions, count);
    delivery->relays = memory_resize(delivery->relays, count, sizeof(struct relay *));
    for (size_t i = 0; i < count; i++) {
        if (delivery_has(delivery, subscriptions[i].name))
            continue;
        delivery->relays[delivery->count] =
            relay_new(delivery->loop, delivery->store, &subscriptions[i]);
        delivery->count++;
    }
}

const struct event_filter *delivery_filter(const struct delivery *delivery, const char *name)
{
    for (size_t i = 0; i < delivery->count; i++)
        if (text_equal(relay_subscription(delivery->relays[i])->name, name))
            return &relay_subscription(delivery->relays[i])->filter;
    return NULL;
}

bool delivery_has(const struct delivery *delivery, const char *name)
{
    return delivery_filter(delivery, name) != NULL;
}

void delivery_stop(struct delivery *delivery)
{
    for (size_t i = 0; i < delivery->count; i++)
        relay_stop(delivery->relays[i]);
}

void delivery_notice(struct delivery *delivery, const struct notice *notice)
{
    if (notice->kind != NOTICE_EVENTS && notice->kind != NOTICE_SUBSCRIPTION &&
        notice->kind != NOTICE_ROSTER)
        return;
    for (size_t i = 0; i < delivery->count; i++)
        relay_notice(delivery->relays[i], notice);
}
