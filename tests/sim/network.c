#include "network.h"

#include <stdlib.h>
#include <strings.h>

#include "backups.h"
#include "base/memory.h"
#include "checker.h"
#include "clock.h"
#include "hazard.h"
#include "host.h"
#include "net/url.h"
#include "plan.h"
#include "tally.h"
#include "technician.h"
#include "tenure.h"
#include "world.h"

enum { PARAMETERS_MAX = 8, TRACED_BYTES = 400 };

struct http_server {
    struct loop *loop;
    struct http_server_options options;
    int port;
};

struct http_client {
    struct loop *loop;
    int port;
    char authorization[64];

    /* The call in flight. */
    struct http_request *request; /* until the server has ended it */
    struct timer *timer;          /* when the call ends, as `result` says */
    int64_t deadline_ms;
    struct http_result result;
    struct buffer body;
    http_callback *callback;
    void *context;
};

struct http_request {
    struct http_client *client; /* NULL once it has left */
    struct loop *sender, *receiver;
    int port;
    struct timer *timer; /* its arrival, and then the news that its client has left */
    bool tells_of_leaving;
    int *status; /* if it was handed over */

    char method[8], authorization[64];
    struct http_parameter query[PARAMETERS_MAX + 1];
    struct bytes body;
    char text[]; /* the path, the query and the body */
};

static struct {
    struct loop wire; /* never dies or freezes */
    struct http_server *servers[PLAN_RACKS_MAX + PLAN_NODES_MAX];
    struct http_request *stranded[PLAN_SLOTS_MAX];
    int64_t last_arrivals_ms[2]; /* at a register, and at kvit */
} network;

static int port_of(const char *address)
{
    int64_t port;

    CHECK(text_to_integer(strrchr(address, ':') + 1, 1, UINT16_MAX, &port));
    return (int)port;
}

static struct http_server **place_of(int port)
{
    return &network.servers[port < PLAN_FIRST_PORT ? PLAN_RACKS_MAX + port - PLAN_NODE_PORT
                                                   : port - PLAN_FIRST_PORT];
}

static struct http_server *listener_on(int port)
{
    struct http_server *server = *place_of(port);

    return server != NULL && !server->loop->is_dead ? server : NULL;
}

static int64_t transit_ms(enum hazard delay)
{
    return hazard_strikes(delay) ? plan_trouble_ms() : world_between(0, plan->latency_ms);
}

static int traced_size(struct bytes body)
{
    return (int)lesser((int64_t)body.size - (body.size > 0 && body.data[body.size - 1] == '\n'),
                       TRACED_BYTES);
}

/* Requests */

static struct http_request *request_new(const struct http_call *call)
{
    size_t target_size = strlen(call->target) + 1;
    struct http_request *request =
        memory_resize(NULL, 1, sizeof *request + target_size + call->body.size + 1);
    char *rest = request->text, *body = request->text + target_size;

    *request = (struct http_request){.body = bytes_of(body, call->body.size)};
    TEXT_COPY(request->method, call->method);
    memcpy(request->text, call->target, target_size);
    if (call->body.size > 0)
        memcpy(body, call->body.data, call->body.size);
    body[call->body.size] = '\0';

    (void)strsep(&rest, "?");
    for (size_t i = 0; rest != NULL; i++) {
        char *value = strsep(&rest, "&"), *key = strsep(&value, "=");

        CHECK(i < PARAMETERS_MAX && value != NULL && url_decode(value, true));
        request->query[i] = (struct http_parameter){key, value};
    }
    return request;
}

static void request_free(struct http_request *request)
{
    if (request->client != NULL)
        request->client->request = NULL;
    timer_free(request->timer);
    free(request);
}

/* Unless the call times out first. */
static void end_call(struct http_client *client, int64_t delay_ms, struct http_result result)
{
    if (client == NULL || clock_now_ms() + delay_ms >= client->deadline_ms)
        return;
    client->result = result;
    timer_start(client->timer, delay_ms);
}

static void reset(struct http_request *request)
{
    end_call(request->client, world_between(0, plan->latency_ms),
             (struct http_result){HTTP_UNKNOWN, .failure = "the connection was reset"});
    request_free(request);
}

static void drop(struct http_request *request)
{
    if (world_one_in(2))
        reset(request);
    else
        request_free(request);
}

/* Of a request that kvit has sent. */
static int slot_of(const struct http_request *request)
{
    return plan_slot_at(request->port, http_query_value(request, "deviceID"));
}

static bool is_cut_off(const struct http_request *request)
{
    return host_of(request->sender) >= 0 && !host_reaches_slot(request->sender, slot_of(request));
}

static void on_arrival(void *context)
{
    struct http_request *request = context;
    struct http_server *server = listener_on(request->port);

    if (server == NULL) {
        reset(request);
        return;
    }
    if (server->loop->frozen_until_ms > clock_now_ms()) {
        timer_start(request->timer, server->loop->frozen_until_ms - clock_now_ms());
        return;
    }
    if (request->sender->is_dead)
        tally("effect", "delivered_after_death");
    if (request->client == NULL || request->sender->is_dead)
        TRACE("late at %d: %s %s %.*s", request->port, request->method, request->text,
              traced_size(request->body), request->body.data);
    request->receiver = server->loop;
    server->options.handle(server->options.context, request);
}

void http_reply(struct http_request *request, int status, const char *content_type,
                struct bytes body)
{
    struct http_client *client = request->client;
    const struct loop *replier = request->receiver;

    (void)content_type;
    world_absorb(body);
    if (request->status != NULL) {
        *request->status = status;
        request_free(request);
        return;
    }
    TRACE("reply of %d to %s %s: %d %.*s", request->port, request->method, request->text, status,
          traced_size(body), body.data);
    if (client != NULL && (is_cut_off(request) || hazard_strikes(HAZARD_REPLY_DROPPED))) {
        drop(request);
        return;
    }
    if (client != NULL) {
        client->body.size = 0;
        buffer_add(&client->body, body.data, body.size);
        end_call(client, transit_ms(HAZARD_REPLY_DELAYED),
                 (struct http_result){HTTP_ANSWERED, status, buffer_bytes(&client->body)});
    }
    request_free(request);
    host_may_die(replier, NULL);
}

void http_hang_up(struct http_request *request)
{
    reset(request);
}

void http_on_leave(struct http_request *request, loop_callback *callback, void *context)
{
    timer_free(request->timer);
    request->timer = timer_new(request->receiver, callback, context);
    request->tells_of_leaving = true;
    if (request->client == NULL)
        timer_start(request->timer, 0);
}

const char *http_method(const struct http_request *request)
{
    return request->method;
}

const char *http_peer(const struct http_request *request)
{
    (void)request;
    return "127.0.0.1";
}

struct bytes http_body(const struct http_request *request)
{
    return request->body;
}

const char *http_header(const struct http_request *request, const char *name)
{
    bool has_it = strcasecmp(name, "Authorization") == 0 && request->authorization[0] != '\0';

    return has_it ? request->authorization : NULL;
}

const char *http_path(const struct http_request *request)
{
    return request->text;
}

const struct http_parameter *http_query(const struct http_request *request)
{
    return request->query;
}

const char *http_query_value(const struct http_request *request, const char *key)
{
    const struct http_parameter *parameter = request->query;

    while (parameter->key != NULL && !text_equal(parameter->key, key))
        parameter++;
    return parameter->value;
}

void http_add_header(struct http_request *request, const char *name, const char *value)
{
    (void)request, (void)name, (void)value; /* a client is never shown a reply's headers */
}

int network_hand_over(void (*handle)(void *context, struct http_request *request), void *context,
                      const char *target, const char *body)
{
    struct http_request *request =
        request_new(&(struct http_call){"POST", target, bytes_of_text(body)});
    int status = 0;

    request->status = &status;
    handle(context, request);
    return status;
}

/* Servers */

struct http_server *http_server_new(struct loop *loop, const struct http_server_options *options,
                                    struct error *error)
{
    struct http_server *server = memory_new(1, sizeof *server);

    (void)error;
    *server = (struct http_server){loop, *options, port_of(options->listen)};
    CHECK(listener_on(server->port) == NULL);
    return *place_of(server->port) = server;
}

void http_server_free(struct http_server *server)
{
    if (server != NULL)
        *place_of(server->port) = NULL;
    free(server);
}

int http_server_port(const struct http_server *server)
{
    return server->port;
}

/* Clients */

static void leave(struct http_client *client)
{
    struct http_request *request = client->request;

    if (request == NULL)
        return;
    client->request = NULL;
    request->client = NULL;
    if (request->tells_of_leaving)
        timer_start(request->timer, world_between(0, plan->latency_ms));
}

static void on_call_ended(void *context)
{
    struct http_client *client = context;
    struct http_result result = client->result;
    struct buffer body = client->body; /* the callback may free the client */
    http_callback *callback = client->callback;

    if (result.outcome != HTTP_ANSWERED)
        TRACE("call to %d failed: %s", client->port, result.failure);
    leave(client);
    client->body = (struct buffer){0};
    client->callback = NULL;
    callback(client->context, &result);
    buffer_clear(&body);
}

struct http_client *http_client_new(struct loop *loop, const struct http_client_options *options,
                                    struct error *error)
{
    struct http_client *client = memory_new(1, sizeof *client);

    (void)error;
    client->loop = loop;
    client->port = port_of(options->url);
    client->timer = timer_new(loop, on_call_ended, client);
    if (options->bearer != NULL)
        TEXT_FORMAT(client->authorization, "Bearer %s", options->bearer);
    return client;
}

void http_client_free(struct http_client *client)
{
    if (client == NULL)
        return;
    leave(client);
    timer_free(client->timer);
    buffer_clear(&client->body);
    free(client);
}

static void dispatch(struct http_request *request, int64_t delay_ms)
{
    int64_t *last_ms = &network.last_arrivals_ms[request->port < PLAN_FIRST_PORT];

    *last_ms = greater(*last_ms, clock_now_ms() + delay_ms);
    timer_start(request->timer, delay_ms);
}

/* Its register may go with it, so that no fence gets through before a write-off. */
static bool strand(struct http_request *request, int slot)
{
    if (network.stranded[slot] != NULL || book_find_order(request->body) == NULL ||
        !hazard_strikes(HAZARD_RECEIPT_STRANDED))
        return false;
    network.stranded[slot] = request;
    if (world_one_in(3))
        technician_lose(slot);
    else
        backups_may_restore();
    return true;
}

void network_release_stranded(int slot, int64_t delay_ms)
{
    if (network.stranded[slot] != NULL)
        dispatch(network.stranded[slot], delay_ms);
    network.stranded[slot] = NULL;
}

int network_callee(const struct http_client *client)
{
    return client->port - PLAN_NODE_PORT;
}

int64_t network_busy_ms(bool to_kvit)
{
    return greater(network.last_arrivals_ms[to_kvit] - clock_now_ms(), 0);
}

void http_client_call(struct http_client *client, const struct http_call *call,
                      http_callback *callback, void *context)
{
    CHECK(client->callback == NULL);
    if (client->port < PLAN_FIRST_PORT)
        client->port = PLAN_NODE_PORT + plan_any_node();
    TRACE("call to %d: %s %s %.*s", client->port, call->method, call->target,
          traced_size(call->body), call->body.size > 0 ? (const char *)call->body.data : "");
    world_absorb(call->body);
    client->callback = callback;
    client->context = context;
    client->deadline_ms = clock_now_ms() + call->timeout_ms;
    client->result = (struct http_result){HTTP_UNKNOWN, .failure = "no answer in time"};
    timer_start(client->timer, call->timeout_ms);
    if (listener_on(client->port) == NULL || hazard_strikes(HAZARD_CALL_REFUSED)) {
        end_call(client, world_between(1, plan->latency_ms),
                 (struct http_result){HTTP_NOT_SENT, .failure = "the connection was refused"});
        return;
    }

    struct http_request *request = client->request = request_new(call);
    bool is_kvits = host_of(client->loop) >= 0;
    request->client = client;
    request->sender = client->loop;
    request->port = client->port;
    memcpy(request->authorization, client->authorization, sizeof request->authorization);
    request->timer = timer_new(&network.wire, on_arrival, request);

    int slot = is_kvits ? slot_of(request) : -1;
    if (is_kvits) {
        tenure_note_send(host_of(client->loop), slot);
        checker_note_command(slot, (const char *)request->body.data);
    }
    if (is_cut_off(request) || hazard_strikes(HAZARD_REQUEST_DROPPED))
        drop(request);
    else if (!is_kvits || !strand(request, slot))
        dispatch(request, transit_ms(HAZARD_REQUEST_DELAYED));
    host_may_die(client->loop, "killed_after_send");
}
