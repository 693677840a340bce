/*
 * evhttp parses and writes. It has no limits on time, connections or memory, and says nothing of a
 * connection before its request is whole, so this file follows each one through its stream.
 *
 * Every refusal, evhttp's own too, leaves the same way: a problem document, then the client's
 * input is discarded until it closes. Closing at once would reset the connection, and a client
 * that is still sending would never read why.
 */
#include "net/http_server.h"

#include <errno.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "net/http_chunks.h"
#include "net/http_request.h"
#include "net/listener.h"
#include "net/loop_private.h"
#include "net/tls.h"

enum {
    UNFINISHED_BYTES_LEAST = 64 << 20, /* the budget for all requests that are still arriving */
    UNSENT_BYTES_MAX = 64 << 20,       /* and for all answers that clients have not yet taken */
    PIECE_BYTES = 64, /* about what evhttp allocates for each piece of input that it takes */
    KNOCKS_MAX = 4,
    ACCEPT_PAUSE_MS = 50,
    LEAVE_POLL_MS = 250,
};

enum state {
    STATE_NEW, /* evhttp is setting it up */
    STATE_IDLE,
    STATE_RECEIVING,
    STATE_HELD, /* the handler has its request */
    STATE_ANSWERING,
    STATE_REFUSED,  /* the timer sends the refusal */
    STATE_DRAINING, /* evhttp is done with it */
};

enum { STATE_COUNT = STATE_DRAINING + 1 };

/* The first also stands for any status that evhttp has and this table lacks. */
static const struct refusal {
    int status;
    const char *title, *code, *detail;
} refusals[] = {
    {400, "Bad Request", "bad_request", "The request is not valid HTTP, or its head is too long."},
    {408, "Request Timeout", "request_timeout", "The request took too long to arrive."},
    {413, "Content Too Large", "too_large", "The body is too large, or its chunks are malformed."},
    {417, "Expectation Failed", "bad_request", "Only 100-continue can be expected."},
    {501, "Not Implemented", "not_implemented", "The method or the encoding is not supported."},
    {503, "Service Unavailable", "overloaded", "The server is too busy. Try again."},
};

struct connection {
    struct http_server *server;
    struct bufferevent *stream; /* we hold a reference, so the socket can outlast evhttp's use */
    struct evhttp_connection *http; /* NULL while new or draining */
    int socket;
    enum state state;
    TAILQ_ENTRY(connection) link;
    uint64_t order; /* of entering its state, among all connections */
    struct timer *timer;
    struct watch *watch; /* also keeps the socket in epoll while evhttp turns reading off and on */
    size_t turn_bytes;   /* read since the watch last fired, which may now be firing for them */
    size_t received_bytes, charged_bytes; /* of the request that is arriving */
    size_t answer_bytes;
    struct http_request *request; /* while held */
    int refusal;
};

struct http_server {
    struct loop *loop;
    struct http_server_options options; /* its texts are not kept */
    struct evhttp *http;
    struct evconnlistener *listener; /* evhttp's */
    SSL_CTX *tls;
    struct watch *door;
    uint64_t knocks; /* turns in which the listener was readable, since it last accepted */
    struct timer *accept_pause;
    TAILQ_HEAD(, connection) lists[STATE_COUNT]; /* oldest first */
    struct connection **by_socket;
    size_t socket_count;
    size_t connection_count;
    size_t request_bytes_max; /* on the wire */
    size_t unfinished_bytes, unsent_bytes;
    uint64_t order;
};

static void leave_state(struct connection *connection)
{
    struct http_server *server = connection->server;

    TAILQ_REMOVE(&server->lists[connection->state], connection, link);
    server->unfinished_bytes -= connection->charged_bytes;
    server->unsent_bytes -= connection->answer_bytes;
    connection->received_bytes = connection->charged_bytes = connection->answer_bytes = 0;
}

static void enter_state(struct connection *connection, enum state state)
{
    struct http_server *server = connection->server;

    connection->state = state;
    connection->order = server->order++;
    TAILQ_INSERT_TAIL(&server->lists[state], connection, link);
    switch (state) {
    case STATE_NEW:
    case STATE_REFUSED:
        timer_fire(connection->timer);
        break;
    case STATE_IDLE:
        timer_start(connection->timer, server->options.limits.idle_ms);
        break;
    case STATE_RECEIVING:
    case STATE_ANSWERING:
    case STATE_DRAINING:
        timer_start(connection->timer, server->options.limits.request_ms);
        break;
    case STATE_HELD:
        timer_stop(connection->timer);
        break;
    }
}

static void set_state(struct connection *connection, enum state state)
{
    leave_state(connection);
    enter_state(connection, state);
}

/* Safe from inside evhttp, since the work is left to the timer. */
static void refuse(struct connection *connection, int status)
{
    connection->refusal = status;
    bufferevent_disable(connection->stream, EV_READ | EV_WRITE);
    set_state(connection, STATE_REFUSED);
}

/* Over the budget, the requests that have been arriving longest give way. */
static void charge(struct connection *connection, size_t bytes)
{
    struct http_server *server = connection->server;

    connection->charged_bytes += bytes;
    server->unfinished_bytes += bytes;
    while (server->unfinished_bytes > UNFINISHED_BYTES_LEAST &&
           server->unfinished_bytes > server->request_bytes_max)
        refuse(TAILQ_FIRST(&server->lists[STATE_RECEIVING]), 503);
}

static void count_received(struct connection *connection, size_t bytes)
{
    if (connection->state == STATE_IDLE)
        set_state(connection, STATE_RECEIVING);
    connection->received_bytes += bytes;
    /* evhttp's own limits miss the lines of chunks. */
    if (connection->received_bytes > connection->server->request_bytes_max)
        refuse(connection, 413);
    else
        charge(connection, bytes);
}

static bool awaits_request(const struct connection *connection)
{
    return connection->state == STATE_IDLE || connection->state == STATE_RECEIVING;
}

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *context)
{
    struct connection *connection = context;

    (void)input;
    if (change->n_deleted > 0 && connection->state == STATE_RECEIVING)
        charge(connection, PIECE_BYTES);
    if (change->n_added == 0 || !awaits_request(connection))
        return;
    connection->turn_bytes += change->n_added;
    count_received(connection, change->n_added);
    http_read_on(connection->stream, change->n_added, connection->turn_bytes);
}

/* evhttp has no hook for its own refusals: they show as a status line that no handler asked for. */
static void on_output(struct evbuffer *output, const struct evbuffer_cb_info *change, void *context)
{
    struct connection *connection = context;
    char line[sizeof "HTTP/1.1 200"] = "";
    struct evbuffer_ptr start;

    if (change->n_added == 0 || !awaits_request(connection))
        return;
    CHECK(evbuffer_ptr_set(output, &start, change->orig_size, EVBUFFER_PTR_SET) == 0);
    /* Once a socket has written, the front of its buffer is frozen and only peeking works. */
    struct evbuffer_iovec piece;
    CHECK(evbuffer_peek(output, -1, &start, &piece, 1) >= 1);
    memcpy(line, piece.iov_base, piece.iov_len < sizeof line ? piece.iov_len : sizeof line - 1);

    int status = (int)strtol(line + sizeof "HTTP/1.1", NULL, 10);
    if (status != 100)
        refuse(connection, status);
}

/* Ends evhttp's part. The socket stays open for reading. */
static void release_http(struct connection *connection)
{
    struct evhttp_connection *http = connection->http;

    evbuffer_remove_cb(bufferevent_get_input(connection->stream), on_input, connection);
    evbuffer_remove_cb(bufferevent_get_output(connection->stream), on_output, connection);
    bufferevent_disable(connection->stream, EV_READ | EV_WRITE);
    evbuffer_drain(bufferevent_get_input(connection->stream), SIZE_MAX);
    if (connection->request != NULL) {
        evhttp_request_own(connection->request->message);
        connection->request->connection = NULL;
    }
    connection->http = NULL;
    if (http != NULL) {
        evhttp_connection_set_closecb(http, NULL, NULL);
        evhttp_connection_free(http);
    }
}

static void close_connection(struct connection *connection)
{
    release_http(connection);
    leave_state(connection);
    if (connection->state != STATE_NEW)
        connection->server->connection_count--;
    watch_free(connection->watch);
    timer_free(connection->timer);
    bufferevent_decref(connection->stream);
    free(connection);
}

static void on_closed(struct evhttp_connection *http, void *context)
{
    struct connection *connection = context;

    (void)http;
    connection->http = NULL;
    tls_send_last(connection->stream, bytes_of(NULL, 0));
    close_connection(connection);
}

static void send_refusal(struct connection *connection)
{
    const struct refusal *refusal = refusals + COUNT_OF(refusals) - 1;
    char body[256], reply[512];

    while (refusal > refusals && refusal->status != connection->refusal)
        refusal--;
    TEXT_FORMAT(body, "{\"title\":\"%s\",\"status\":%d,\"code\":\"%s\",\"detail\":\"%s\"}",
                refusal->title, refusal->status, refusal->code, refusal->detail);
    TEXT_FORMAT(reply,
                "HTTP/1.1 %d %s\r\nContent-Type: application/problem+json\r\n"
                "Content-Length: %zu\r\n%sConnection: close\r\n\r\n%s",
                refusal->status, refusal->title, strlen(body),
                refusal->status == 503 ? "Retry-After: 1\r\n" : "", body);
    tls_send_last(connection->stream, bytes_of_text(reply));
    release_http(connection);
    set_state(connection, STATE_DRAINING);
    watch_switch(connection->watch, true);
}

static void drain(struct connection *connection)
{
    /* With MSG_TRUNC, TCP discards the bytes and leaves the buffer alone. */
    ssize_t size = recv(connection->socket, NULL, 1 << 22, MSG_TRUNC);

    if (size == 0 || (size < 0 && errno != EAGAIN))
        close_connection(connection);
}

/* The socket is readable while evhttp is not reading it. */
static void look_for_leave(struct connection *connection)
{
    struct http_request *request = connection->request;
    struct pollfd state = {connection->socket, POLLRDHUP};

    watch_switch(connection->watch, false);
    if (request == NULL || request->on_leave == NULL)
        return;
    if (poll(&state, 1, 0) != 1) {
        /* It is the next request, and epoll would go on reporting it. */
        timer_start(connection->timer, LEAVE_POLL_MS);
        return;
    }

    loop_callback *callback = request->on_leave;
    request->on_leave = NULL;
    callback(request->leave_context);
}

static void on_readable(void *context)
{
    struct connection *connection = context;
    size_t head_bytes = connection->server->options.limits.head_bytes;
    bool just_read = connection->turn_bytes > 0;

    connection->turn_bytes = 0;
    if (connection->state == STATE_DRAINING)
        drain(connection);
    else if (!just_read && !awaits_request(connection))
        look_for_leave(connection);
    else if (connection->state == STATE_RECEIVING &&
             http_request_has_endless_line(connection->stream, head_bytes, on_input, connection))
        refuse(connection, 413);
}

/* Closes the connection that has kept us waiting longest, if there is one. */
static bool evict(struct http_server *server)
{
    static const enum state waiting[] = {STATE_IDLE, STATE_RECEIVING, STATE_ANSWERING,
                                         STATE_DRAINING};
    struct connection *oldest = NULL;

    for (size_t i = 0; i < COUNT_OF(waiting); i++) {
        struct connection *first = TAILQ_FIRST(&server->lists[waiting[i]]);

        if (first != NULL && (oldest == NULL || first->order < oldest->order))
            oldest = first;
    }
    if (oldest != NULL)
        close_connection(oldest);
    return oldest != NULL;
}

static void index_by_socket(struct connection *connection)
{
    struct http_server *server = connection->server;
    size_t socket = (size_t)connection->socket;

    if (socket >= server->socket_count) {
        server->socket_count = 2 * socket + 1;
        server->by_socket =
            memory_resize(server->by_socket, server->socket_count, sizeof(struct connection *));
    }
    server->by_socket[socket] = connection;
}

static void adopt(struct connection *connection)
{
    struct http_server *server = connection->server;
    void *http;

    /* The stream's callbacks are the only way from it to evhttp's connection. */
    bufferevent_getcb(connection->stream, NULL, NULL, NULL, &http);
    if (http == NULL) {
        close_connection(connection);
        return;
    }
    connection->http = http;
    connection->socket = bufferevent_getfd(connection->stream);
    index_by_socket(connection);
    connection->watch = watch_readable(server->loop, connection->socket, on_readable, connection);
    evhttp_connection_set_closecb(http, on_closed, connection);
    CHECK(evbuffer_add_cb(bufferevent_get_input(connection->stream), on_input, connection));
    CHECK(evbuffer_add_cb(bufferevent_get_output(connection->stream), on_output, connection));
    if (++server->connection_count <= server->options.limits.connections || evict(server))
        set_state(connection, STATE_IDLE);
    else
        refuse(connection, 503);
}

static void on_timer(void *context)
{
    struct connection *connection = context;

    switch (connection->state) {
    case STATE_NEW:
        adopt(connection);
        break;
    case STATE_RECEIVING:
        refuse(connection, 408);
        break;
    case STATE_HELD:
        look_for_leave(connection);
        break;
    case STATE_REFUSED:
        send_refusal(connection);
        break;
    case STATE_IDLE:
    case STATE_ANSWERING:
    case STATE_DRAINING:
        close_connection(connection);
        break;
    }
}

static struct bufferevent *on_accept(struct event_base *events, void *context)
{
    struct http_server *server = context;
    struct connection *connection = memory_new(1, sizeof *connection);

    (void)events;
    server->knocks = 0;
    connection->server = server;
    connection->stream = tls_server_stream(server->loop, server->tls);
    bufferevent_incref(connection->stream);
    connection->timer = timer_new(server->loop, on_timer, connection);
    enter_state(connection, STATE_NEW);
    return connection->stream;
}

static void on_request(struct evhttp_request *message, void *context)
{
    struct http_server *server = context;
    struct bufferevent *stream = evhttp_connection_get_bufferevent(message->evcon);
    struct connection *connection = server->by_socket[bufferevent_getfd(stream)];

    if (connection->state == STATE_REFUSED)
        return;
    if (http_method_name(message->type) == NULL) {
        refuse(connection, 501);
    } else if ((connection->request = http_request_new(message)) == NULL) {
        refuse(connection, 400);
    } else {
        connection->request->connection = connection;
        set_state(connection, STATE_HELD);
        server->options.handle(server->options.context, connection->request);
    }
}

static void on_answered(struct evhttp_request *message, void *context)
{
    struct connection *connection = context;
    size_t early_bytes = evbuffer_get_length(bufferevent_get_input(connection->stream));

    (void)message;
    set_state(connection, STATE_IDLE);
    watch_switch(connection->watch, true);
    if (early_bytes > 0)
        count_received(connection, early_bytes);
}

/* Over the budget, the clients that have been slowest to take their answers lose them. */
static void charge_answer(struct connection *connection, size_t bytes)
{
    struct http_server *server = connection->server;

    connection->answer_bytes = bytes;
    server->unsent_bytes += bytes;
    for (struct connection *oldest = TAILQ_FIRST(&server->lists[STATE_ANSWERING]), *next;
         oldest != connection && server->unsent_bytes > UNSENT_BYTES_MAX; oldest = next) {
        next = TAILQ_NEXT(oldest, link);
        close_connection(oldest);
    }
}

void http_reply(struct http_request *request, int status, const char *content_type,
                struct bytes body)
{
    struct connection *connection = request->connection;

    if (connection != NULL) {
        connection->request = NULL;
        set_state(connection, STATE_ANSWERING);
        charge_answer(connection, body.size);
        evhttp_request_set_on_complete_cb(request->message, on_answered, connection);
        http_request_answer(request, status, content_type, body);
        /* evhttp would buffer input without limit, and drop the answer on a half-close. */
        bufferevent_disable(connection->stream, EV_READ);
        tls_gather_output(connection->stream);
        http_write_now(connection->stream);
    }
    http_request_free(request);
}

void http_hang_up(struct http_request *request)
{
    if (request->connection != NULL)
        close_connection(request->connection);
    http_request_free(request);
}

void http_on_leave(struct http_request *request, loop_callback *callback, void *context)
{
    request->on_leave = callback;
    request->leave_context = context;
    if (request->connection != NULL)
        watch_switch(request->connection->watch, true);
}

static void resume_accepting(void *context)
{
    struct http_server *server = context;

    evconnlistener_enable(server->listener);
    watch_switch(server->door, true);
}

/*
 * Watches the listener beside evhttp, which keeps accept errors to itself. A listener that is
 * readable turn after turn with nothing accepted is out of descriptors, and would spin the loop.
 */
static void on_knock(void *context)
{
    struct http_server *server = context;

    /* After a pause, evhttp gets a turn of its own before the next. */
    if (++server->knocks % KNOCKS_MAX != 0)
        return;
    if (server->knocks == KNOCKS_MAX)
        log_warning("cannot accept connections: out of file descriptors or memory");
    for (size_t count = server->connection_count / 8 + 1; count > 0 && evict(server); count--)
        continue;
    evconnlistener_disable(server->listener);
    watch_switch(server->door, false);
    timer_start(server->accept_pause, ACCEPT_PAUSE_MS);
}

/* Without it libevent logs each failure. */
static void on_accept_error(struct evconnlistener *listener, void *evhttp)
{
    (void)listener, (void)evhttp;
}

static bool start(struct http_server *server, const struct http_server_options *options,
                  struct error *error)
{
    if ((options->tls_certificate == NULL) != (options->tls_key == NULL))
        return FAIL(error, "TLS needs both a certificate and a key");
    if (options->tls_key != NULL) {
        server->tls = tls_server_context(options->tls_certificate, options->tls_key, error);
        if (server->tls == NULL)
            return false;
    }
    server->listener = listener_new(server->loop, options->listen, error);
    if (server->listener == NULL)
        return false;
    evconnlistener_set_error_cb(server->listener, on_accept_error);
    CHECK(evhttp_bind_listener(server->http, server->listener) != NULL);
    server->door =
        watch_readable(server->loop, evconnlistener_get_fd(server->listener), on_knock, server);
    return true;
}

struct http_server *http_server_new(struct loop *loop, const struct http_server_options *options,
                                    struct error *error)
{
    struct http_server *server = memory_new(1, sizeof *server);

    server->loop = loop;
    server->options = *options;
    server->request_bytes_max =
        http_wire_limit(options->limits.head_bytes, options->limits.body_bytes);
    for (size_t i = 0; i < STATE_COUNT; i++)
        TAILQ_INIT(&server->lists[i]);
    server->accept_pause = timer_new(loop, resume_accepting, server);
    server->http = evhttp_new(loop->events);
    CHECK(server->http != NULL);
    evhttp_set_allowed_methods(server->http, UINT16_MAX);
    evhttp_set_default_content_type(server->http, NULL);
    evhttp_set_max_headers_size(server->http, (ev_ssize_t)options->limits.head_bytes);
    evhttp_set_max_body_size(server->http, (ev_ssize_t)options->limits.body_bytes);
    evhttp_set_bevcb(server->http, on_accept, server);
    evhttp_set_gencb(server->http, on_request, server);
    if (start(server, options, error))
        return server;
    http_server_free(server);
    return NULL;
}

void http_server_free(struct http_server *server)
{
    if (server == NULL)
        return;
    for (struct connection *connection = TAILQ_FIRST(&server->lists[STATE_ANSWERING]);
         connection != NULL; connection = TAILQ_NEXT(connection, link))
        tls_send_last(connection->stream, http_flatten(bufferevent_get_output(connection->stream)));
    for (size_t i = 0; i < STATE_COUNT; i++) {
        for (struct connection *next = TAILQ_FIRST(&server->lists[i]); next != NULL;) {
            struct connection *connection = next;

            next = TAILQ_NEXT(connection, link);
            close_connection(connection);
        }
    }
    watch_free(server->door);
    evhttp_free(server->http);
    timer_free(server->accept_pause);
    SSL_CTX_free(server->tls);
    free(server->by_socket);
    free(server);
}

int http_server_port(const struct http_server *server)
{
    return listener_port(server->listener);
}
