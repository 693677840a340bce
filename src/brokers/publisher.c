#include <stdlib.h>

#include "base/memory.h"
#include "brokers/outflow.h"

struct publisher {
    struct courier *courier;
    publisher_callback *callback;
    void *context;
};

static void letter_free(void *letter)
{
    free(((struct letter *)letter)->reason);
    free(letter);
}

/* On the courier's thread */

void letter_judge(struct letter *letter, enum publish_result result, const char *reason)
{
    free(letter->reason);
    letter->result = result;
    letter->reason = memory_copy_text(reason);
}

void letters_fail(struct courier *courier, struct packets *letters, const char *reason)
{
    for (struct packet *packet = letters->first; packet != NULL; packet = packet->next)
        letter_judge((struct letter *)packet, PUBLISH_FAILED, reason);
    courier_post(courier, letters);
}

static void run(struct courier *courier)
{
    while (!courier_is_stopping(courier)) {
        if (courier_settings(courier)->kind == BROKER_AMQP)
            rabbit_publish(courier);
        else
            kafka_publish(courier);

        struct broker_status status = courier_status(courier);
        do {
            struct packets letters = {0};

            courier_take(courier, &letters);
            letters_fail(courier, &letters, status.failure.text);
        } while (courier_rest(courier));
    }
}

/* On the loop's thread */

static void on_packets(void *context)
{
    struct publisher *publisher = context;
    struct packets letters = {0};

    courier_collect(publisher->courier, &letters);
    for (struct letter *letter; (letter = packets_take(&letters)) != NULL;) {
        publisher->callback(publisher->context, letter->token, letter->result, letter->reason);
        letter_free(letter);
    }
}

struct publisher *publisher_new(struct loop *loop, const char *name,
                                const struct broker_settings *settings,
                                publisher_callback *callback, void *context)
{
    struct publisher *publisher = memory_new(1, sizeof *publisher);

    CHECK(settings->kind != BROKER_OUTBOX);
    publisher->callback = callback;
    publisher->context = context;
    publisher->courier =
        courier_new(loop, &(struct courier_options){NULL, name, settings, run, letter_free,
                                                    on_packets, publisher});
    return publisher;
}

void publisher_free(struct publisher *publisher)
{
    if (publisher == NULL)
        return;
    courier_free(publisher->courier);
    free(publisher);
}

void publisher_send(struct publisher *publisher, const struct publication *publication, void *token)
{
    struct publication copy = *publication;
    const char **texts[] = {&copy.id, &copy.key, &copy.content_type};
    struct packets letters = {0};
    size_t size = copy.body.size;

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        size += strlen(*texts[i]) + 1;

    struct letter *letter = memory_new(1, sizeof *letter + size);
    char *end = mempcpy(letter->data, copy.body.data, copy.body.size);
    copy.body.data = letter->data;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const char *text = *texts[i];

        *texts[i] = end;
        end = stpcpy(end, text) + 1;
    }
    letter->publication = copy;
    letter->token = token;
    packets_add(&letters, &letter->packet);
    courier_send(publisher->courier, &letters);
}
