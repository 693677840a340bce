/* A publisher as its thread sees it: what the two kinds of broker have in common. */
#pragma once

#include "brokers/courier.h"
#include "brokers/publisher.h"

/* It goes to the thread with a publication, and comes back with the answer. */
struct letter {
    struct packet packet;
    struct publication publication;
    void *token;

    enum publish_result result;
    char *reason;

    /* For RabbitMQ. */
    uint64_t tag;
    int64_t sent_ms;

    uint8_t data[];
};

/* Copies `reason`, which may be NULL. */
void letter_judge(struct letter *letter, enum publish_result result, const char *reason);

/* Answers them all with PUBLISH_FAILED. */
void letters_fail(struct courier *courier, struct packets *letters, const char *reason);

/* One connection each. They return when it is lost or stopped, having answered all they took. */
void rabbit_publish(struct courier *courier);
void kafka_publish(struct courier *courier);
