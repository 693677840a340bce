#include "delivery/subscription.h"

const char *sink_kind_name(enum sink_kind kind)
{
    static const char *const names[SINK_KIND_COUNT] = {"webhook", "callbacks", "amqp", "kafka"};

    return names[kind];
}

struct subscriber subscription_subscriber(const struct subscription *subscription)
{
    return (struct subscriber){subscription->name, sink_kind_name(subscription->kind),
                               subscription->starts_in_past};
}

static struct bytes networks_of(const struct address_guard *guard)
{
    return bytes_of(guard->allowed, guard->allowed_count * sizeof *guard->allowed);
}

static struct names copy_names(struct arena *arena, struct names names)
{
    const char **items = arena_new(arena, names.count, sizeof *items);

    for (size_t i = 0; i < names.count; i++)
        items[i] = arena_copy_text(arena, names.items[i]);
    return (struct names){items, names.count};
}

struct subscription subscription_copy(struct arena *arena, const struct subscription *subscription)
{
    struct subscription copy = *subscription;

    copy.name = arena_copy_text(arena, copy.name);
    copy.node = arena_copy_text(arena, copy.node);
    copy.filter.pools = copy_names(arena, copy.filter.pools);
    copy.filter.account = arena_copy_text(arena, copy.filter.account);
    copy.filter.senders = copy_names(arena, copy.filter.senders);
    copy.url = arena_copy_text(arena, copy.url);
    copy.ca_file = arena_copy_text(arena, copy.ca_file);
    for (size_t i = 0; i < WEBHOOK_KEYS_MAX; i++)
        copy.keys[i] = arena_copy(arena, copy.keys[i]);
    copy.guard.allowed = (const void *)arena_copy(arena, networks_of(&copy.guard)).data;
    copy.broker = broker_copy(arena, &subscription->broker);
    return copy;
}

static bool names_equal(struct names a, struct names b)
{
    size_t same = 0;

    while (same < a.count && same < b.count && text_equal(a.items[same], b.items[same]))
        same++;
    return same == a.count && same == b.count;
}

static bool filters_equal(const struct event_filter *a, const struct event_filter *b)
{
    return memcmp(&a->types, &b->types, sizeof a->types) == 0 && names_equal(a->pools, b->pools) &&
           text_equal(a->account, b->account) && names_equal(a->senders, b->senders);
}

bool subscription_equal(const struct subscription *a, const struct subscription *b)
{
    for (size_t i = 0; i < WEBHOOK_KEYS_MAX; i++)
        if (!bytes_equal(a->keys[i], b->keys[i]))
            return false;
    return text_equal(a->name, b->name) && text_equal(a->node, b->node) && a->kind == b->kind &&
           filters_equal(&a->filter, &b->filter) &&
           memcmp(&a->policy, &b->policy, sizeof a->policy) == 0 && text_equal(a->url, b->url) &&
           text_equal(a->ca_file, b->ca_file) &&
           bytes_equal(networks_of(&a->guard), networks_of(&b->guard)) &&
           broker_equal(&a->broker, &b->broker);
}
