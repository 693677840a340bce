#include <err.h>
#include <unistd.h>

#include "base/memory.h"
#include "brokers/rabbit.h"
#include "textbook.h"

/* So long that no heartbeat falls due within a run. */
enum { TIMEOUT_MS = 3600 * 1000 };

struct queue_name {
    char text[40];
};

struct queues {
    struct queues_options options;
    struct broker_settings settings;
    struct queue_name *names;

    /* Apart, or the broker's flow control of the one would hold up the other. */
    struct rabbit publisher, consumer;
    uint64_t published, delivery_tag;
    TAILQ_HEAD(, publication) unconfirmed;
};

static void require(const struct rabbit *rabbit, bool holds)
{
    if (!holds)
        errx(1, "RabbitMQ: %s", rabbit->failure.text);
}

static bool next_frame(struct rabbit *rabbit, amqp_frame_t *frame)
{
    require(rabbit, rabbit_read(rabbit, frame));
    return frame->frame_type != 0;
}

static void confirm(struct queues *queues, const amqp_basic_ack_t *ack)
{
    struct publication *each = TAILQ_FIRST(&queues->unconfirmed);

    while (each != NULL && each->tag <= ack->delivery_tag) {
        struct publication *next = TAILQ_NEXT(each, link);

        if (ack->multiple || each->tag == ack->delivery_tag) {
            TAILQ_REMOVE(&queues->unconfirmed, each, link);
            each->confirmed(each);
        }
        each = next;
    }
}

static void on_confirms(void *context)
{
    struct queues *queues = context;
    amqp_frame_t frame;

    while (next_frame(&queues->publisher, &frame)) {
        const amqp_basic_ack_t *ack = rabbit_method(&frame, AMQP_BASIC_ACK_METHOD);

        if (ack == NULL)
            errx(1, "RabbitMQ did not take a message");
        confirm(queues, ack);
    }
}

static void on_deliveries(void *context)
{
    struct queues *queues = context;
    amqp_frame_t frame;

    while (next_frame(&queues->consumer, &frame)) {
        const amqp_basic_deliver_t *delivery = rabbit_method(&frame, AMQP_BASIC_DELIVER_METHOD);
        struct ticket ticket;

        if (delivery != NULL)
            queues->delivery_tag = delivery->delivery_tag;
        if (frame.frame_type != AMQP_FRAME_BODY)
            continue;
        CHECK(frame.payload.body_fragment.len == sizeof ticket);
        memcpy(&ticket, frame.payload.body_fragment.bytes, sizeof ticket);
        queues->options.deliver(queues->options.context, &ticket, queues->delivery_tag);
    }
}

static void consume(struct rabbit *consumer, const char *name)
{
    amqp_queue_declare(consumer->connection, RABBIT_CHANNEL, amqp_cstring_bytes(name), false,
                       /* durable */ true, false, false, amqp_empty_table);
    require(consumer, rabbit_check_reply(consumer));
    amqp_basic_consume(consumer->connection, RABBIT_CHANNEL, amqp_cstring_bytes(name),
                       amqp_empty_bytes, false, /* no_ack */ false, /* exclusive */ true,
                       amqp_empty_table);
    require(consumer, rabbit_check_reply(consumer));
}

struct queues *queues_open(struct loop *loop, const struct queues_options *options)
{
    struct queues *queues = memory_new(1, sizeof *queues);
    struct rabbit *publisher = &queues->publisher, *consumer = &queues->consumer;

    queues->options = *options;
    queues->settings = (struct broker_settings){.address = options->url, .timeout_ms = TIMEOUT_MS};
    queues->names = memory_new((size_t)options->count, sizeof *queues->names);
    TAILQ_INIT(&queues->unconfirmed);
    publisher->settings = consumer->settings = &queues->settings;

    require(publisher, rabbit_open(publisher));
    amqp_confirm_select(publisher->connection, RABBIT_CHANNEL);
    require(publisher, rabbit_check_reply(publisher));
    watch_readable(loop, amqp_get_sockfd(publisher->connection), on_confirms, queues);

    require(consumer, rabbit_open(consumer));
    amqp_basic_qos(consumer->connection, RABBIT_CHANNEL, 0, (uint16_t)options->prefetch, false);
    require(consumer, rabbit_check_reply(consumer));
    for (int64_t i = 0; i < options->count; i++) {
        TEXT_FORMAT(queues->names[i].text, "textbook-%d-%d", (int)getpid(), (int)i);
        consume(consumer, queues->names[i].text);
    }
    watch_readable(loop, amqp_get_sockfd(consumer->connection), on_deliveries, queues);
    return queues;
}

void queues_publish(struct queues *queues, struct publication *publication)
{
    static const amqp_basic_properties_t persistent = {._flags = AMQP_BASIC_DELIVERY_MODE_FLAG,
                                                       .delivery_mode = AMQP_DELIVERY_PERSISTENT};
    struct rabbit *publisher = &queues->publisher;
    struct ticket *ticket = &publication->ticket;
    const char *queue = queues->names[ticket->slot % queues->options.count].text;
    int status = amqp_basic_publish(publisher->connection, RABBIT_CHANNEL, amqp_empty_bytes,
                                    amqp_cstring_bytes(queue), /* mandatory */ true, false,
                                    &persistent, (amqp_bytes_t){sizeof *ticket, ticket});

    require(publisher, rabbit_check(publisher, status));
    publication->tag = ++queues->published;
    TAILQ_INSERT_TAIL(&queues->unconfirmed, publication, link);
}

void queues_acknowledge(struct queues *queues, uint64_t tag)
{
    struct rabbit *consumer = &queues->consumer;

    require(consumer, rabbit_check(consumer, amqp_basic_ack(consumer->connection, RABBIT_CHANNEL,
                                                            tag, false)));
}
