#include "net/tcp.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/decimal.h"
#include "base/log.h"
#include "base/memory.h"
#include "net/listener.h"
#include "net/loop_private.h"
#include "net/resolver.h"

enum { READ_BYTES = 4096, ACCEPT_PAUSE_MS = 1000 };

struct tcp_stream {
    struct loop *loop;
    const struct tcp_handler *handler;
    void *context;
    int socket;          /* or -1 */
    struct event *event; /* the socket has connected, and from then on that it is readable */

    /* Until it is open. */
    struct tcp_address address;
    struct lookup lookup;
    size_t tried; /* addresses */
    struct timer *timer;
    int64_t deadline_ms;
    const char *failure; /* static; of the address being tried */
};

struct tcp_listener {
    struct loop *loop;
    struct evconnlistener *socket;
    struct timer *pause;
    tcp_acceptor *on_accept;
    const struct tcp_handler *handler;
    void *context;
};

static struct tcp_stream *stream_new(struct loop *loop, const struct tcp_handler *handler,
                                     void *context)
{
    struct tcp_stream *stream = memory_new(1, sizeof *stream);

    *stream = (struct tcp_stream){loop, handler, context, .socket = -1};
    return stream;
}

static void await(struct tcp_stream *stream, short what, event_callback_fn callback)
{
    if (stream->event != NULL)
        event_free(stream->event);
    stream->event = event_new(stream->loop->events, stream->socket, what, callback, stream);
    CHECK(stream->event != NULL && event_add(stream->event, NULL) == 0);
}

static void close_socket(struct tcp_stream *stream)
{
    if (stream->event != NULL)
        event_free(stream->event);
    if (stream->socket >= 0)
        (void)close(stream->socket);
    stream->event = NULL;
    stream->socket = -1;
}

static void on_readable(evutil_socket_t socket, short what, void *context)
{
    struct tcp_stream *stream = context;
    uint8_t data[READ_BYTES];
    ssize_t size = recv(socket, data, sizeof data, 0);

    (void)what;
    if (size > 0)
        stream->handler->on_data(stream->context, bytes_of(data, (size_t)size));
    else if (size == 0 || errno != EAGAIN)
        stream->handler->on_end(stream->context,
                                size == 0 ? "the connection was closed" : "the connection broke");
}

void tcp_send(struct tcp_stream *stream, struct bytes data)
{
    if (send(stream->socket, data.data, data.size, MSG_NOSIGNAL) != (ssize_t)data.size)
        (void)shutdown(stream->socket, SHUT_RDWR);
}

void tcp_free(struct tcp_stream *stream)
{
    if (stream == NULL)
        return;
    resolver_forget(&stream->lookup);
    close_socket(stream);
    timer_free(stream->timer);
    free(stream);
}

/* Connecting */

static void miss_address(struct tcp_stream *stream, const char *failure)
{
    stream->failure = failure;
    timer_start(stream->timer, 0);
}

static void on_connected(evutil_socket_t socket, short what, void *context)
{
    struct tcp_stream *stream = context;
    int cause = 0;

    (void)what;
    CHECK(getsockopt(socket, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause}) == 0);
    if (cause != 0) {
        miss_address(stream, strerrordesc_np(cause));
        return;
    }
    timer_stop(stream->timer);
    await(stream, EV_READ | EV_PERSIST, on_readable);
    stream->handler->on_open(stream->context);
}

static bool dial(struct tcp_stream *stream, const struct addrinfo *peer)
{
    stream->socket = socket(peer->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return stream->socket >= 0 &&
           setsockopt(stream->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0 &&
           setsockopt(stream->socket, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                      sizeof(struct linger)) == 0 &&
           (connect(stream->socket, peer->ai_addr, peer->ai_addrlen) == 0 || errno == EINPROGRESS);
}

static void try_next_address(struct tcp_stream *stream)
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    const struct addresses *addresses = &stream->lookup.found;
    int64_t left_ms = stream->deadline_ms - loop_now_ms(stream->loop);
    struct addrinfo *peer;

    /* An address that is silent leaves time for the others. */
    timer_start(stream->timer, left_ms / (int64_t)(addresses->count - stream->tried));
    stream->failure = "timed out";

    int result = getaddrinfo(addresses->text[stream->tried++],
                             decimal_format(stream->address.port, 0).text, &hints, &peer);
    if (result != 0) {
        miss_address(stream, gai_strerror(result));
        return;
    }
    if (dial(stream, peer))
        await(stream, EV_WRITE, on_connected);
    else
        miss_address(stream, strerrordesc_np(errno));
    freeaddrinfo(peer);
}

static void on_missed(void *context)
{
    struct tcp_stream *stream = context;
    char why[400];

    resolver_forget(&stream->lookup);
    close_socket(stream);
    if (stream->tried < stream->lookup.found.count) {
        try_next_address(stream);
        return;
    }
    TEXT_FORMAT(why, "cannot %s %s, port %d: %s", stream->tried > 0 ? "connect to" : "resolve",
                stream->address.host, stream->address.port, stream->failure);
    stream->handler->on_end(stream->context, why);
}

static void on_resolved(void *context)
{
    struct tcp_stream *stream = context;

    if (stream->lookup.found.count == 0)
        miss_address(stream, stream->lookup.found.failure);
    else
        try_next_address(stream);
}

struct tcp_stream *tcp_connect(struct loop *loop, const struct tcp_address *address,
                               int64_t timeout_ms, const struct tcp_handler *handler, void *context)
{
    struct tcp_stream *stream = stream_new(loop, handler, context);

    stream->address = *address;
    stream->lookup = (struct lookup){on_resolved, stream};
    stream->deadline_ms = loop_now_ms(loop) + timeout_ms;
    stream->failure = "timed out";
    stream->timer = timer_new(loop, on_missed, stream);
    timer_start(stream->timer, timeout_ms);
    if (resolver_find(loop->resolver, address->host, &stream->lookup))
        on_resolved(stream);
    return stream;
}

/* Listening */

static void on_accepted(struct evconnlistener *door, evutil_socket_t socket, struct sockaddr *peer,
                        int size, void *context)
{
    struct tcp_listener *listener = context;
    struct tcp_stream *stream = stream_new(listener->loop, listener->handler, listener->context);

    (void)door, (void)peer, (void)size;
    stream->socket = socket;
    await(stream, EV_READ | EV_PERSIST, on_readable);
    listener->on_accept(listener->context, stream);
}

/* Out of descriptors, a listener stays readable and would spin the loop. */
static void on_accept_error(struct evconnlistener *door, void *context)
{
    struct tcp_listener *listener = context;

    log_warning("cannot accept a connection: %s", strerror(errno));
    evconnlistener_disable(door);
    timer_start(listener->pause, ACCEPT_PAUSE_MS);
}

static void resume_accepting(void *context)
{
    struct tcp_listener *listener = context;

    evconnlistener_enable(listener->socket);
}

struct tcp_listener *tcp_listen(struct loop *loop, const char *address, tcp_acceptor *on_accept,
                                const struct tcp_handler *handler, void *context,
                                struct error *error)
{
    struct evconnlistener *socket = listener_new(loop, address, error);

    if (socket == NULL)
        return NULL;

    struct tcp_listener *listener = memory_new(1, sizeof *listener);
    *listener = (struct tcp_listener){
        loop, socket, timer_new(loop, resume_accepting, listener), on_accept, handler, context};
    evconnlistener_set_error_cb(socket, on_accept_error);
    evconnlistener_set_cb(socket, on_accepted, listener);
    return listener;
}

void tcp_listener_free(struct tcp_listener *listener)
{
    if (listener == NULL)
        return;
    evconnlistener_free(listener->socket);
    timer_free(listener->pause);
    free(listener);
}

int tcp_listener_port(const struct tcp_listener *listener)
{
    return listener_port(listener->socket);
}
