#include "emulator/shtrih/counter.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "emulator/control.h"
#include "emulator/shtrih/socket.h"

enum { SEARCH_FIRST = 10000, SEARCH_WIDTH = 9000, SEARCHES_MAX = 50 };
enum { LISTEN_AGAIN_MS = 100, CONTROL_BYTES = 16 << 10, CONTROL_CLIENTS = 1024 };

struct counter {
    struct rack *rack;
    int count;
    char host[280];
    struct socket *sockets;
    struct tcp_listener **listeners; /* each NULL while connections are refused */
    struct http_server *control;     /* or NULL */
    struct timer *dawn;
};

static void stop_listening(struct counter *counter)
{
    for (int i = 0; i < counter->count; i++) {
        tcp_listener_free(counter->listeners[i]);
        counter->listeners[i] = NULL;
    }
}

/* On consecutive ports. Returns the first, which is any that is free if `port` is 0; or 0. */
static int listen_from(struct counter *counter, int port, struct error *error)
{
    for (int i = 0; i < counter->count; i++) {
        char address[300];

        TEXT_FORMAT(address, "%s:%d", counter->host, port + i);
        counter->listeners[i] = tcp_listen(counter->rack->shared.loop, address, socket_accept,
                                           &socket_handler, &counter->sockets[i], error);
        if (counter->listeners[i] == NULL) {
            stop_listening(counter);
            return 0;
        }
        if (i == 0)
            port = tcp_listener_port(counter->listeners[0]);
    }
    return port;
}

/* The kernel's choice lies among the ports of outgoing connections, where free runs are short. */
static int listen_anywhere(struct counter *counter, struct error *error)
{
    int port = counter->count == 1 ? listen_from(counter, 0, error) : 0;

    for (int i = 0; port == 0 && i < SEARCHES_MAX; i++)
        port = listen_from(
            counter,
            SEARCH_FIRST + (int)loop_random_below(counter->rack->shared.loop, SEARCH_WIDTH), error);
    return port;
}

static void darken(void *front, enum darkness darkness, int64_t for_ms)
{
    struct counter *counter = front;
    struct error error;

    timer_stop(counter->dawn);
    if (for_ms > 0)
        timer_start(counter->dawn, for_ms);
    for (int i = 0; i < counter->count; i++) {
        counter->sockets[i].darkness = darkness;
        if (darkness == DARKNESS_REFUSING)
            socket_hang_up(&counter->sockets[i]);
    }
    if (darkness == DARKNESS_REFUSING) {
        stop_listening(counter);
    } else if (counter->listeners[0] == NULL &&
               listen_from(counter, counter->rack->port, &error) == 0) {
        log_warning("%s", error.text);
        timer_start(counter->dawn, LISTEN_AGAIN_MS);
    }
}

static void on_dawn(void *counter)
{
    darken(counter, DARKNESS_OFF, 0);
}

/* A register has no queue, so nothing waits for a setting to change. */
static void resume(void *front, struct till *till)
{
    (void)front, (void)till;
}

static void on_control(void *rack, struct http_request *request)
{
    if (control_takes(request))
        control_answer(rack, request);
    else
        http_reply(request, 404, "text/plain", bytes_of_text("only /emulator/ is served here\n"));
}

static bool start_control(struct counter *counter, const char *address, struct error *error)
{
    struct rack *rack = counter->rack;
    struct http_server_options options = {
        .listen = address,
        .limits = {CONTROL_BYTES, CONTROL_BYTES, CONTROL_CLIENTS, MINUTE_MS, HOUR_MS},
        .handle = on_control,
        .context = rack,
    };

    counter->control = http_server_new(rack->shared.loop, &options, error);
    if (counter->control == NULL)
        return false;
    TEXT_FORMAT(rack->control_url, "http://%.*s:%d", (int)(strrchr(address, ':') - address),
                address, http_server_port(counter->control));
    return true;
}

static void stop(void *front)
{
    struct counter *counter = front;

    http_server_free(counter->control);
    stop_listening(counter);
    for (int i = 0; i < counter->rack->count; i++)
        socket_clear(&counter->sockets[i]);
    timer_free(counter->dawn);
    free(counter->listeners);
    free(counter->sockets);
    free(counter);
}

static bool start(struct rack *rack, const struct emulator_options *options, struct error *error)
{
    struct counter *counter = memory_new(1, sizeof *counter);
    const char *colon = strrchr(options->listen, ':');
    int64_t wanted = 0;

    rack->front = counter;
    *counter = (struct counter){rack, (int)options->slots};
    counter->sockets = memory_new((size_t)counter->count, sizeof *counter->sockets);
    counter->listeners = memory_new((size_t)counter->count, sizeof(struct tcp_listener *));
    counter->dawn = timer_new(rack->shared.loop, on_dawn, counter);
    if (options->user != NULL)
        return FAIL(error, "a Shtrih-M register has no user; its password is 30");
    if (colon == NULL || !text_to_integer(colon + 1, 0, UINT16_MAX + 1 - counter->count, &wanted))
        return FAIL(error, "cannot listen on %s: write it as HOST:PORT, with room for %d ports",
                    options->listen, counter->count);

    TEXT_FORMAT(counter->host, "%.*s", (int)(colon - options->listen), options->listen);

    int port =
        wanted == 0 ? listen_anywhere(counter, error) : listen_from(counter, (int)wanted, error);
    if (port == 0)
        return false;
    rack_power_up(rack, options, port);
    for (int i = 0; i < counter->count; i++)
        socket_init(&counter->sockets[i], &rack->tills[i]);
    return options->control == NULL || start_control(counter, options->control, error);
}

const struct face counter_face = {"shtrih", "tcp", start, stop, resume, darken};
