/*
 * A receipt's way: insert it, publish its ticket, and answer once that is confirmed. Then, in its
 * slot's turn: mark it as sent, post it to the device, store the answer, acknowledge the ticket.
 */
#include <err.h>
#include <stdlib.h>

#include "base/memory.h"
#include "net/http_client.h"
#include "net/http_server.h"
#include "textbook.h"

enum { SLOTS_MAX = 1000, PREFETCH_A_SLOT = 8, DEVICE_TIMEOUT_MS = 600000 };

struct gateway {
    struct database *database;
    struct queues *queues;
    struct slot *slots;
    int64_t slot_count, accepted, done;
};

/* A request that has yet to be answered. */
struct arrival {
    struct gateway *gateway;
    struct http_request *request;
    struct buffer job;
    struct step step;
    struct publication publication;
    bool is_new;
};

struct delivery {
    struct ticket ticket;
    uint64_t tag;
    STAILQ_ENTRY(delivery) link;
};

/* It is at work on the first of its deliveries. */
struct slot {
    struct gateway *gateway;
    struct http_client *device;
    char number[8], target[48];
    STAILQ_HEAD(, delivery) line;
    struct step step;
    struct buffer answer;
};

/* Accepting */

static void reply(struct http_request *request, int status, const char *json)
{
    http_reply(request, status, "application/json", bytes_of_text(json));
}

static void on_confirmed(struct publication *publication)
{
    struct arrival *arrival = CONTAINER_OF(publication, struct arrival, publication);

    reply(arrival->request, arrival->is_new ? 202 : 200, "{}");
    buffer_clear(&arrival->job);
    free(arrival);
}

/* A repeat is published too, since its first ticket may not have been. It is sent only once. */
static void on_inserted(struct step *step, const char *row)
{
    struct arrival *arrival = CONTAINER_OF(step, struct arrival, step);
    struct gateway *gateway = arrival->gateway;

    arrival->is_new = row != NULL;
    arrival->publication.ticket.slot = gateway->accepted++ % gateway->slot_count;
    arrival->publication.confirmed = on_confirmed;
    queues_publish(gateway->queues, &arrival->publication);
}

static void take_command(struct gateway *gateway, struct http_request *request,
                         const struct json *command)
{
    const char *id = json_text(json_get(command, "external_id"));

    if (id == NULL || strlen(id) >= ID_SIZE) {
        reply(request, 400, "{}");
        return;
    }

    struct arrival *arrival = memory_new(1, sizeof *arrival);
    struct ticket *ticket = &arrival->publication.ticket;
    arrival->gateway = gateway;
    arrival->request = request;
    TEXT_COPY(ticket->id, id);
    job_write(&arrival->job, command);
    arrival->step =
        (struct step){STATEMENT_ACCEPT, {ticket->id, buffer_text(&arrival->job)}, on_inserted};
    database_run(gateway->database, &arrival->step);
}

/* A GET is answered with the number of receipts that are done. */
static void handle(void *context, struct http_request *request)
{
    struct gateway *gateway = context;
    struct json *command = NULL;
    struct error error;

    if (text_equal(http_method(request), "GET"))
        reply(request, 200, decimal_format(gateway->done, 0).text);
    else if (json_parse(http_body(request), &command, &error))
        take_command(gateway, request, command);
    else
        reply(request, 400, "{}");
    json_free(command);
}

/* Forming */

static void begin(struct slot *slot);

static void run_step(struct slot *slot, enum statement statement, const char *value,
                     void (*done)(struct step *step, const char *row))
{
    slot->step = (struct step){statement, {STAILQ_FIRST(&slot->line)->ticket.id, value}, done};
    database_run(slot->gateway->database, &slot->step);
}

static void finish(struct slot *slot)
{
    struct delivery *delivery = STAILQ_FIRST(&slot->line);

    queues_acknowledge(slot->gateway->queues, delivery->tag);
    STAILQ_REMOVE_HEAD(&slot->line, link);
    free(delivery);
    if (!STAILQ_EMPTY(&slot->line))
        begin(slot);
}

static void on_resolved(struct step *step, const char *row)
{
    struct slot *slot = CONTAINER_OF(step, struct slot, step);

    (void)row;
    slot->gateway->done++;
    finish(slot);
}

static void on_answer(void *context, const struct http_result *result)
{
    struct slot *slot = context;

    if (result->outcome != HTTP_ANSWERED || result->status != 201)
        errx(1, "slot %s did not take its job", slot->number);
    slot->answer.size = 0;
    buffer_add(&slot->answer, result->body.data, result->body.size);
    run_step(slot, STATEMENT_RESOLVE, buffer_text(&slot->answer), on_resolved);
}

static void on_marked(struct step *step, const char *job)
{
    struct slot *slot = CONTAINER_OF(step, struct slot, step);

    if (job == NULL) {
        finish(slot);
        return;
    }

    const struct http_call call = {"POST", slot->target, bytes_of_text(job), DEVICE_TIMEOUT_MS};
    http_client_call(slot->device, &call, on_answer, slot);
}

static void begin(struct slot *slot)
{
    run_step(slot, STATEMENT_SEND, slot->number, on_marked);
}

static void deliver(void *context, const struct ticket *ticket, uint64_t tag)
{
    struct slot *slot = &((struct gateway *)context)->slots[ticket->slot];
    struct delivery *delivery = memory_new(1, sizeof *delivery);

    *delivery = (struct delivery){*ticket, tag};
    STAILQ_INSERT_TAIL(&slot->line, delivery, link);
    if (STAILQ_FIRST(&slot->line) == delivery)
        begin(slot);
}

/* Starting */

static void make_slots(struct gateway *gateway, struct loop *loop, const char *url)
{
    const struct http_client_options options = {.url = url, .reply_bytes = 1 << 20};
    struct error error;

    gateway->slots = memory_new((size_t)gateway->slot_count, sizeof *gateway->slots);
    for (int i = 0; i < gateway->slot_count; i++) {
        struct slot *slot = &gateway->slots[i];

        *slot = (struct slot){gateway, http_client_new(loop, &options, &error)};
        if (slot->device == NULL)
            errx(1, "%s", error.text);
        TEXT_FORMAT(slot->number, "%d", i + 1);
        TEXT_FORMAT(slot->target, "/api/v2/requests?deviceID=%d", i + 1);
        STAILQ_INIT(&slot->line);
    }
}

int main(int count, char **words)
{
    static struct gateway gateway;
    struct queues_options queues = {.deliver = deliver, .context = &gateway};
    struct http_server_options server = {
        .limits = {8 << 20, 16 << 10, 4096, 30000, 600000}, .handle = handle, .context = &gateway};
    struct error error;
    int64_t connections;

    if (count != 8 || !text_to_integer(words[3], 1, SLOTS_MAX, &gateway.slot_count) ||
        !text_to_integer(words[5], 1, SLOTS_MAX, &connections) ||
        !text_to_integer(words[7], 1, gateway.slot_count, &queues.count))
        errx(2, "give HOST:PORT RACK_URL SLOTS POSTGRESQL_URL CONNECTIONS AMQP_URL QUEUES");
    server.listen = words[1];
    queues.url = words[6];
    queues.prefetch = PREFETCH_A_SLOT * gateway.slot_count / queues.count;

    struct loop *loop = loop_new();
    make_slots(&gateway, loop, words[2]);
    gateway.database = database_open(loop, words[4], connections);
    gateway.queues = queues_open(loop, &queues);
    if (http_server_new(loop, &server, &error) == NULL)
        errx(1, "%s", error.text);
    loop_run(loop);
    return 0;
}
