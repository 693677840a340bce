/* RabbitMQ, with the event's type as the routing key, and Kafka, keyed by its subject. */
#include <stdlib.h>

#include "base/memory.h"
#include "brokers/publisher.h"
#include "delivery/sink.h"
#include "wire/event.h"

struct broker_sink {
    struct sink sink;
    enum sink_kind kind;
    struct publisher *publisher;
};

static void pack(struct sink *base, const struct event_record *event, struct uuid id,
                 struct buffer *body, struct buffer *key)
{
    event_write(body, event, id);
    if (CONTAINER_OF(base, struct broker_sink, sink)->kind == SINK_KAFKA)
        buffer_add_text(key, event_subject(event, id).text);
    else
        buffer_add_text(key, event_type(event->kind, event->state).text);
}

static void send_shipment(struct sink *base, struct shipment *shipment)
{
    const struct packed_event *message = shipment->messages[0];

    CHECK(shipment->count == 1);
    publisher_send(CONTAINER_OF(base, struct broker_sink, sink)->publisher,
                   &(struct publication){uuid_format(message->id).text, message->key,
                                         EVENT_MEDIA_TYPE, message->body},
                   shipment);
}

static void on_published(void *context, void *token, enum publish_result result, const char *reason)
{
    static const enum reception receptions[] = {[PUBLISH_CONFIRMED] = RECEPTION_DELIVERED,
                                                [PUBLISH_UNROUTABLE] = RECEPTION_FAILED,
                                                [PUBLISH_REFUSED] = RECEPTION_REFUSED,
                                                [PUBLISH_FAILED] = RECEPTION_UNREACHED};
    struct shipment *shipment = token;

    (void)context;
    shipment->land(shipment, &(struct landing){receptions[result], reason});
}

static void free_sink(struct sink *base)
{
    struct broker_sink *sink = CONTAINER_OF(base, struct broker_sink, sink);

    publisher_free(sink->publisher);
    free(sink);
}

struct sink *broker_sink_new(struct loop *loop, const struct subscription *subscription)
{
    struct broker_sink *sink = memory_new(1, sizeof *sink);

    *sink = (struct broker_sink){
        {pack, send_shipment, free_sink},
        subscription->kind,
        publisher_new(loop, subscription->name, &subscription->broker, on_published, NULL)};
    return &sink->sink;
}
