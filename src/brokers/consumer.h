/*
 * Reading a RabbitMQ queue, a Kafka topic or a shop's outbox table.
 *
 * Messages come in the broker's order and are settled in that order. Only settling acknowledges
 * one, commits its offset or marks its row, and that may be lost: any message may come again.
 *
 * The consumer holds a bounded number of them. If none is settled for `timeout_ms`, it gives its
 * share of the broker to other consumers, and takes no more until it has settled all it holds.
 */
#pragma once

#include "base/uuid.h"
#include "brokers/courier.h"

enum {
    CONSUMER_MESSAGES_MAX = 1000,
    CONSUMER_BYTES_MAX = 16 << 20, /* it may be passed by one message */
    MESSAGE_BYTES_MAX = 4 << 20,   /* the rest of a longer one is not read */
};

struct message {
    struct packet packet;
    struct bytes body;
    size_t size;    /* as it was sent */
    char place[80]; /* where it lay, for people: "partition 2, offset 17". It may be empty */

    /* One of the two is set before it is settled. */
    struct uuid receipt;
    char *refusal; /* JSON, which the message then owns */

    /* The consumer's own. */
    int64_t epoch;
    int64_t partition, position; /* for a row: its version and its id */
    uint8_t data[];
};

/* Copies `name`, which is the source's, and `settings`. It calls back when more messages have come.
 */
struct consumer *consumer_new(struct loop *loop, const char *name,
                              const struct broker_settings *settings, loop_callback *callback,
                              void *context);

/* Begins to acknowledge what is settled and to disconnect. Only consumer_free may follow. */
void consumer_stop(struct consumer *consumer);

/* It takes a second at most, counted from consumer_stop. */
void consumer_free(struct consumer *consumer);

/* The oldest message that is not settled, and those after it. NULL at the end. */
struct message *consumer_first(struct consumer *consumer);
struct message *consumer_next(const struct message *message);

/* Gives back the oldest `count` messages. */
void consumer_settle(struct consumer *consumer, size_t count);

struct broker_status consumer_status(const struct consumer *consumer);
