/* A connection to RabbitMQ with one channel. Whatever is false has set `failure`. */
#pragma once

/* The headers moved in 0.12, and the old names have warned since. */
#if __has_include(<rabbitmq-c/amqp.h>)
#include <rabbitmq-c/amqp.h>
#include <rabbitmq-c/ssl_socket.h>
#include <rabbitmq-c/tcp_socket.h>
#else
#include <amqp.h>
#include <amqp_ssl_socket.h>
#include <amqp_tcp_socket.h>
#endif

#include "brokers/broker.h"

enum { RABBIT_CHANNEL = 1 };

struct rabbit {
    const struct broker_settings *settings;
    amqp_connection_state_t connection;
    struct error failure;
};

/* `rabbit` has its settings, and is otherwise zeroed. It must be closed even if this fails. */
MUST_USE bool rabbit_open(struct rabbit *rabbit);

/* Unless it has failed, it waits until the broker has dealt with all that was sent. */
void rabbit_close(struct rabbit *rabbit);

enum rabbit_target { RABBIT_QUEUE, RABBIT_EXCHANGE };

/* Uses the queue or the exchange as it is. One that is missing is declared, durable. */
MUST_USE bool rabbit_provide(struct rabbit *rabbit, enum rabbit_target target);

/* For the latest call that waited for a reply, and for the status of one that did not. */
MUST_USE bool rabbit_check_reply(struct rabbit *rabbit);
MUST_USE bool rabbit_check(struct rabbit *rabbit, int status);

/*
 * Takes a frame if one has come, or else sets `frame_type` to 0. It is valid until the next call.
 * This also keeps the heartbeats, and fails when the broker closes the channel or the connection.
 */
MUST_USE bool rabbit_read(struct rabbit *rabbit, amqp_frame_t *frame);

/* NULL unless the frame is this method. */
const void *rabbit_method(const amqp_frame_t *frame, amqp_method_number_t id);

/* Empty if the content header has none. */
struct bytes rabbit_message_id(const amqp_frame_t *header);
