/* A subscription as it is configured: plain data. */
#pragma once

#include "brokers/broker.h"
#include "core/event.h"
#include "net/address.h"
#include "store/deliveries.h"

/* The one that every installation has. It calls the addresses that receipts come with. */
#define SUBSCRIPTION_CALLBACKS "atol-callbacks"

enum sink_kind { SINK_WEBHOOK, SINK_CALLBACKS, SINK_AMQP, SINK_KAFKA };

enum { SINK_KIND_COUNT = SINK_KAFKA + 1, WEBHOOK_KEYS_MAX = 2 };

struct relay_policy {
    int64_t batch, linger_ms; /* events in one shipment, and how long the first waits for more */
    int64_t concurrency;      /* shipments on their way to one destination */
    int64_t timeout_ms;
    int64_t attempts_max;
    int64_t retry_ms, retry_max_ms; /* the first wait, which doubles, and the longest */
    int64_t outage_ms;              /* how long a sink may be down before a review opens */
};

struct subscription {
    const char *name;
    const char *node; /* this node's name */
    enum sink_kind kind;
    struct event_filter filter;
    bool starts_in_past; /* if the store does not know it yet */
    struct relay_policy policy;

    /* Of a webhook. With two keys it is signed twice, so that a receiver can change over. */
    const char *url, *ca_file;
    struct bytes keys[WEBHOOK_KEYS_MAX];

    struct address_guard guard;    /* of callbacks */
    struct broker_settings broker; /* of the rest */
};

struct subscriber subscription_subscriber(const struct subscription *subscription);

/* As the configuration names it. */
const char *sink_kind_name(enum sink_kind kind);

struct subscription subscription_copy(struct arena *arena, const struct subscription *subscription);
bool subscription_equal(const struct subscription *a, const struct subscription *b);
