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

/* Takes it out of the delivery. NULL if there is none. */
static struct relay *take_equal(struct delivery *delivery, const struct subscription *subscription)
{
    for (size_t i = 0; i < delivery->count; i++) {
        struct relay *relay = delivery->relays[i];

        if (subscription_equal(relay_subscription(relay), subscription)) {
            delivery->relays[i] = delivery->relays[--delivery->count];
            return relay;
        }
    }
    return NULL;
}

void delivery_configure(struct delivery *delivery, const struct subscription *subscriptions,
                        size_t count)
{
    /* Those that stay come first, and those that go after them. All still get their notices. */
    struct relay **kept = memory_new(count + delivery->count, sizeof(struct relay *));
    size_t kept_count = 0, all_count = delivery->count;

    for (size_t i = 0; i < count; i++)
        if ((kept[kept_count] = take_equal(delivery, &subscriptions[i])) != NULL)
            kept_count++;
    delivery_stop(delivery, NULL);
    for (size_t i = 0; i < delivery->count; i++)
        kept[kept_count + i] = delivery->relays[i];
    free(delivery->relays);
    delivery->relays = kept;
    delivery->count = all_count;

    store_drain(delivery->store);
    for (size_t i = kept_count; i < all_count; i++)
        relay_flush(kept[i]);
    store_drain(delivery->store);
    while (delivery->count > kept_count)
        relay_free(kept[--delivery->count]);
    for (size_t i = 0; i < count; i++)
        if (!delivery_has(delivery, subscriptions[i].name))
            kept[delivery->count++] = relay_new(delivery->loop, delivery->store, &subscriptions[i]);
}

static bool is_named(const struct relay *relay, const char *name)
{
    return name == NULL || text_equal(relay_subscription(relay)->name, name);
}

bool delivery_has(const struct delivery *delivery, const char *name)
{
    for (size_t i = 0; i < delivery->count; i++)
        if (is_named(delivery->relays[i], name))
            return true;
    return false;
}

void delivery_start(struct delivery *delivery, const char *name)
{
    for (size_t i = 0; i < delivery->count; i++)
        if (is_named(delivery->relays[i], name))
            relay_start(delivery->relays[i]);
}

void delivery_stop(struct delivery *delivery, const char *name)
{
    for (size_t i = 0; i < delivery->count; i++)
        if (is_named(delivery->relays[i], name))
            relay_stop(delivery->relays[i]);
}

void delivery_notice(struct delivery *delivery, const struct notice *notice)
{
    if (notice->kind != NOTICE_EVENTS && notice->kind != NOTICE_SUBSCRIPTION)
        return;
    for (size_t i = 0; i < delivery->count; i++)
        relay_notice(delivery->relays[i], notice);
}
