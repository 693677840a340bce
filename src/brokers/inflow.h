/* A consumer as its thread sees it: what the three kinds of broker have in common. */
#pragma once

#include "brokers/consumer.h"

struct inflow {
    struct courier *courier;
    const struct broker_settings *settings;

    /* Raised when the broker takes back what it has delivered. Older messages stay unanswered. */
    int64_t epoch;
    size_t held, held_bytes; /* made by inflow_message, and not yet back */
    int64_t moved_ms, measured_ms;
};

/* With room for the first MESSAGE_BYTES_MAX of `size`, and an empty body. */
struct message *inflow_message(struct inflow *inflow, size_t size);

/* Adds to the body as much as it has room for. */
void message_add(struct message *message, const void *data, size_t size);
void message_free(void *message);

/* For one that was never posted. It takes NULL. */
void inflow_drop(struct inflow *inflow, struct message *message);

/* The messages of this epoch that have been settled since the last call. The caller frees them. */
struct packets inflow_take_settled(struct inflow *inflow);

bool inflow_has_room(const struct inflow *inflow);

/* It holds messages, and none has been settled for a long time. */
bool inflow_is_stalled(const struct inflow *inflow);

/* True once a second. */
bool inflow_is_time_to_measure(struct inflow *inflow);

/* One connection each. They return when it is lost, at a stall and at the stop. */
void rabbit_consume(struct inflow *inflow);
void kafka_consume(struct inflow *inflow);
void outbox_consume(struct inflow *inflow);
