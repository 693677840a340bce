/*
 * Publishing to a RabbitMQ exchange (persistent, mandatory, confirmed) or to a Kafka topic
 * (idempotent, keyed, acknowledged by every replica in sync).
 *
 * Messages leave in the order given, without waiting for each other. Each gets exactly one answer,
 * within about `timeout_ms`; answers may come in any order. None is sent again on a new connection:
 * retrying is the caller's, as is the limit on how many are unanswered.
 */
#pragma once

#include "brokers/broker.h"
#include "net/loop.h"

struct publication {
    const char *id;           /* RabbitMQ's message_id */
    const char *key;          /* RabbitMQ's routing key, of 255 bytes at most; Kafka's key */
    const char *content_type; /* RabbitMQ's property; Kafka's header content-type */
    struct bytes body;
};

enum publish_result {
    PUBLISH_CONFIRMED,
    PUBLISH_UNROUTABLE, /* no queue is bound for this key; one may be later */
    PUBLISH_REFUSED,    /* the broker will never take this message: it is too large, say */
    PUBLISH_FAILED,     /* the broker's fault or the connection's; it may or may not have arrived */
};

/* `reason` is NULL if confirmed. It may publish, but must not free the publisher. */
typedef void publisher_callback(void *context, void *token, enum publish_result result,
                                const char *reason);

/* Copies its arguments. `name` is the subscription's. It begins to connect at once. */
struct publisher *publisher_new(struct loop *loop, const char *name,
                                const struct broker_settings *settings,
                                publisher_callback *callback, void *context);

/* Unanswered messages get no answer. It takes a second at most. */
void publisher_free(struct publisher *publisher);

/* Copies the publication. While the broker is down the answer is PUBLISH_FAILED, and comes soon. */
void publisher_send(struct publisher *publisher, const struct publication *publication,
                    void *token);
