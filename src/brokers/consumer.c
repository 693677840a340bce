#include <stdlib.h>

#include "base/calendar.h"
#include "base/log.h"
#include "base/memory.h"
#include "brokers/inflow.h"

struct consumer {
    struct courier *courier;
    struct packets held;
    loop_callback *callback;
    void *context;
};

/* On the courier's thread */

static size_t capacity_of(size_t size)
{
    return size < MESSAGE_BYTES_MAX ? size : MESSAGE_BYTES_MAX;
}

struct message *inflow_message(struct inflow *inflow, size_t size)
{
    struct message *message = memory_new(1, sizeof *message + capacity_of(size));

    message->body.data = message->data;
    message->size = size;
    message->epoch = inflow->epoch;
    if (inflow->held++ == 0)
        inflow->moved_ms = courier_now_ms();
    inflow->held_bytes += capacity_of(size);
    return message;
}

void message_add(struct message *message, const void *data, size_t size)
{
    size_t room = capacity_of(message->size) - message->body.size;
    size_t taken = size < room ? size : room;

    if (taken > 0)
        memcpy(message->data + message->body.size, data, taken);
    message->body.size += taken;
}

void message_free(void *message)
{
    free(((struct message *)message)->refusal);
    free(message);
}

static void forget(struct inflow *inflow, const struct message *message)
{
    inflow->held--;
    inflow->held_bytes -= capacity_of(message->size);
}

void inflow_drop(struct inflow *inflow, struct message *message)
{
    if (message == NULL)
        return;
    forget(inflow, message);
    message_free(message);
}

struct packets inflow_take_settled(struct inflow *inflow)
{
    struct packets all = {0}, current = {0};

    courier_take(inflow->courier, &all);
    if (all.first != NULL)
        inflow->moved_ms = courier_now_ms();
    for (struct message *message; (message = packets_take(&all)) != NULL;) {
        forget(inflow, message);
        if (message->epoch == inflow->epoch)
            packets_add(&current, &message->packet);
        else
            message_free(message);
    }
    return current;
}

bool inflow_has_room(const struct inflow *inflow)
{
    return inflow->held < CONSUMER_MESSAGES_MAX && inflow->held_bytes < CONSUMER_BYTES_MAX;
}

bool inflow_is_stalled(const struct inflow *inflow)
{
    return inflow->held > 0 && courier_now_ms() - inflow->moved_ms > inflow->settings->timeout_ms;
}

bool inflow_is_time_to_measure(struct inflow *inflow)
{
    int64_t now_ms = courier_now_ms();

    if (now_ms - inflow->measured_ms < SECOND_MS)
        return false;
    inflow->measured_ms = now_ms;
    return true;
}

static void run(struct courier *courier)
{
    static void (*const sessions[])(struct inflow *) = {[BROKER_AMQP] = rabbit_consume,
                                                        [BROKER_KAFKA] = kafka_consume,
                                                        [BROKER_OUTBOX] = outbox_consume};
    struct inflow inflow = {courier, courier_settings(courier)};

    while (!courier_is_stopping(courier)) {
        sessions[inflow.settings->kind](&inflow);
        inflow.epoch++;
        if (inflow_is_stalled(&inflow) && courier_status(courier).state == BROKER_UP)
            log_write(LEVEL_WARNING, courier_fields(courier),
                      "%s is held back, and gives its share to other consumers until it has "
                      "caught up",
                      courier_name(courier));
        while (courier_rest(courier))
            CHECK(inflow_take_settled(&inflow).first == NULL);
    }
}

/* On the loop's thread */

static void on_packets(void *context)
{
    struct consumer *consumer = context;

    courier_collect(consumer->courier, &consumer->held);
    consumer->callback(consumer->context);
}

struct consumer *consumer_new(struct loop *loop, const char *name,
                              const struct broker_settings *settings, loop_callback *callback,
                              void *context)
{
    struct consumer *consumer = memory_new(1, sizeof *consumer);

    consumer->callback = callback;
    consumer->context = context;
    consumer->courier =
        courier_new(loop, &(struct courier_options){name, NULL, settings, run, message_free,
                                                    on_packets, consumer});
    return consumer;
}

void consumer_stop(struct consumer *consumer)
{
    courier_stop(consumer->courier);
}

void consumer_free(struct consumer *consumer)
{
    if (consumer == NULL)
        return;
    courier_free(consumer->courier);
    for (void *message; (message = packets_take(&consumer->held)) != NULL;)
        message_free(message);
    free(consumer);
}

struct message *consumer_first(struct consumer *consumer)
{
    return (struct message *)consumer->held.first;
}

struct message *consumer_next(const struct message *message)
{
    return (struct message *)message->packet.next;
}

void consumer_settle(struct consumer *consumer, size_t count)
{
    struct packets settled = {0};

    for (size_t i = 0; i < count; i++)
        packets_add(&settled, packets_take(&consumer->held));
    courier_send(consumer->courier, &settled);
}

struct broker_status consumer_status(const struct consumer *consumer)
{
    return courier_status(consumer->courier);
}
