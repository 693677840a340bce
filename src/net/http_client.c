/*
 * Each TCP connection gets an evhttp connection of its own, to a numeric address, so that evhttp
 * never resolves, reconnects or retries. It queues a request only once the socket is connected and
 * TLS has verified the peer. So a call is "not sent" exactly when nothing was ever queued for it.
 */
#include "net/http_client.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>

#include "base/crypto.h"
#include "base/memory.h"
#include "net/http_chunks.h"
#include "net/loop_private.h"
#include "net/resolver.h"
#include "net/tls.h"
#include "net/url.h"

enum { REPLY_HEAD_BYTES = 64 * 1024, NEVER_S = INT32_MAX };

enum phase {
    PHASE_IDLE,
    PHASE_RESOLVING,
    PHASE_CONNECTING,
    PHASE_UNREACHED, /* one address failed; the timer tries the next */
    PHASE_SENT,
    PHASE_ENDED, /* the timer reports the result */
};

struct http_client {
    struct loop *loop;
    char *host, *authority, *prefix, *authorization;
    uint16_t port;
    SSL_CTX *tls;
    size_t reply_bytes;
    bool drops_body;
    const struct address_guard *guard;
    struct timer *timer;

    /* The connection, if there is one. */
    struct evhttp_connection *connection;
    struct bufferevent *stream;
    struct watch *watch; /* also keeps the socket in epoll while evhttp turns reading off and on */
    size_t turn_bytes;   /* read since the watch last fired */
    bool reusable;

    /* The call. */
    enum phase phase;
    enum evhttp_cmd_type method;
    struct buffer target;
    struct buffer headers; /* names and values in turn, each with its NUL */
    struct evbuffer *body; /* the request's until it is sent, then the reply's */
    int64_t deadline_ms;
    struct lookup lookup;
    size_t tried; /* addresses */
    size_t received_bytes;
    const struct evhttp_request *reply; /* evhttp's, from its head until the call ends */
    enum http_outcome outcome;
    int status;
    bool is_barred;
    char retry_after[40];
    char failure[200];
    http_callback *callback;
    void *context;
};

static void end_call(struct http_client *client, enum http_outcome outcome)
{
    client->phase = PHASE_ENDED;
    client->outcome = outcome;
    /* A failure can be immediate: a caller that retries must not keep the loop in one turn. */
    if (outcome == HTTP_ANSWERED)
        timer_fire(client->timer);
    else
        timer_start(client->timer, 0);
}

static void lose_reply(struct http_client *client, const char *failure)
{
    if (client->phase != PHASE_SENT)
        return;
    TEXT_COPY(client->failure, failure);
    client->reusable = false;
    end_call(client, client->drops_body && client->status != 0 ? HTTP_ANSWERED : HTTP_UNKNOWN);
}

static void miss_address(struct http_client *client, const char *what, const char *reason)
{
    TEXT_FORMAT(client->failure, "%s %s: %s", what, client->authority, reason);
    client->phase = PHASE_UNREACHED;
}

static void on_readable(void *context)
{
    struct http_client *client = context;

    client->turn_bytes = 0;
    if (client->phase == PHASE_SENT && client->reply != NULL &&
        http_reply_has_endless_line(client->stream, client->reply))
        lose_reply(client, "the reply's chunks are malformed");
}

static void on_close(struct evhttp_connection *connection, void *context)
{
    struct http_client *client = context;

    (void)connection;
    client->reusable = false;
    watch_free(client->watch);
    client->watch = NULL;
}

static void on_output(struct evbuffer *output, const struct evbuffer_cb_info *change, void *context)
{
    struct http_client *client = context;

    (void)output;
    if (change->n_added == 0)
        return;
    tls_gather_output(client->stream);
    if (client->phase != PHASE_CONNECTING)
        return;

    int socket = bufferevent_getfd(client->stream);
    client->phase = PHASE_SENT;
    timer_start(client->timer, client->deadline_ms - loop_now_ms(client->loop));
    bufferevent_set_timeouts(client->stream, NULL, NULL); /* evhttp's, set anew at every call */
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    client->watch = watch_readable(client->loop, socket, on_readable, client);
}

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *context)
{
    struct http_client *client = context;

    (void)input;
    if (change->n_added == 0)
        return;
    client->turn_bytes += change->n_added;
    /* evhttp's own limits miss the lines of chunks, and what comes while it is writing. */
    client->received_bytes += change->n_added;
    if (client->received_bytes > http_wire_limit(REPLY_HEAD_BYTES, client->reply_bytes))
        lose_reply(client, "the reply is too long");
    else if (client->phase == PHASE_SENT)
        http_read_on(client->stream, change->n_added, client->turn_bytes);
}

static int on_reply_head(struct evhttp_request *message, void *context)
{
    struct http_client *client = context;
    enum http_framing framing = http_framing(message);

    if (framing == FRAMING_AMBIGUOUS || message->response_code < 100 ||
        message->response_code > 599) {
        lose_reply(client, "the reply is malformed");
        return -1;
    }
    if (message->response_code < 200) {
        /* evhttp reads past an interim reply only if it is a 100, and only after a write. */
        message->response_code = 100;
        evhttp_clear_headers(message->input_headers);
        bufferevent_trigger(client->stream, EV_WRITE, BEV_TRIG_DEFER_CALLBACKS);
        return 0;
    }

    client->reply = message;
    client->status = message->response_code;
    TEXT_COPY(client->retry_after, evhttp_find_header(message->input_headers, "Retry-After"));

    /* evhttp would keep an HTTP/1.0 connection, which the server is about to close. */
    const char *connection = evhttp_find_header(message->input_headers, "Connection");
    client->reusable =
        message->minor > 0 && (connection == NULL || strcasestr(connection, "close") == NULL);

    /* A body of no stated length runs until the close. With this header evhttp calls it empty. */
    while (framing == FRAMING_NONE &&
           evhttp_remove_header(message->input_headers, "Connection") == 0)
        continue;
    return 0;
}

static void on_error(enum evhttp_request_error error, void *context)
{
    if (error == EVREQ_HTTP_DATA_TOO_LONG)
        lose_reply(context, "the reply is too long, or its chunks are malformed");
    else if (error == EVREQ_HTTP_INVALID_HEADER)
        lose_reply(context, "the reply is malformed");
}

static void on_done(struct evhttp_request *message, void *context)
{
    struct http_client *client = context;

    if (client->phase == PHASE_CONNECTING) {
        /* evhttp passes the request back when it was refused, and keeps errno otherwise. */
        int cause = message != NULL ? ECONNREFUSED : errno;
        const char *tls = tls_failure(client->stream);

        if (tls != NULL)
            miss_address(client, "TLS failed with", tls);
        else
            miss_address(client, "cannot connect to", cause != 0 ? strerror(cause) : "it hung up");
        timer_start(client->timer, 0);
    } else if (message == NULL || message->response_code < 200) {
        lose_reply(client, "the connection broke before a whole reply came");
    } else if (client->phase == PHASE_SENT) {
        evbuffer_drain(client->body, SIZE_MAX);
        CHECK(evbuffer_add_buffer(client->body, message->input_buffer) == 0);
        end_call(client, HTTP_ANSWERED);
    }
}

/* Never from inside a callback of evhttp, which goes on using the connection. */
static void disconnect(struct http_client *client)
{
    if (client->connection == NULL)
        return;
    evbuffer_remove_cb(bufferevent_get_input(client->stream), on_input, client);
    evbuffer_remove_cb(bufferevent_get_output(client->stream), on_output, client);
    on_close(client->connection, client);
    evhttp_connection_free(client->connection);
    client->connection = NULL;
    client->stream = NULL;
}

static void add_header(struct evhttp_request *message, const char *name, const char *value)
{
    CHECK(value == NULL || evhttp_add_header(message->output_headers, name, value) == 0);
}

static bool make_request(struct http_client *client, struct bytes body)
{
    struct evhttp_request *message = evhttp_request_new(on_done, client);

    CHECK(message != NULL);
    evhttp_request_set_header_cb(message, on_reply_head);
    evhttp_request_set_error_cb(message, on_error);
    add_header(message, "Host", client->authority);
    add_header(message, "Authorization", client->authorization);
    for (size_t at = 0; at < client->headers.size;) {
        const char *name = (const char *)client->headers.data + at;
        const char *value = name + strlen(name) + 1;

        add_header(message, name, value);
        at += strlen(name) + strlen(value) + 2;
    }
    if (body.size > 0) {
        http_add_length(message, body.size);
        CHECK(evbuffer_add(message->output_buffer, body.data, body.size) == 0);
    }
    return evhttp_make_request(client->connection, message, client->method,
                               buffer_text(&client->target)) == 0;
}

static void try_next_address(struct http_client *client)
{
    const struct addresses *addresses = &client->lookup.found;
    int64_t left_ms = client->deadline_ms - loop_now_ms(client->loop);

    disconnect(client);
    if (client->tried == addresses->count || (client->tried > 0 && left_ms <= 0)) {
        end_call(client, HTTP_NOT_SENT);
        return;
    }
    /* An address that is silent leaves time for the others. */
    timer_start(client->timer, left_ms / (int64_t)(addresses->count - client->tried));
    client->phase = PHASE_CONNECTING;
    client->stream = tls_client_stream(client->loop, client->tls, client->host);
    client->connection = evhttp_connection_base_bufferevent_new(
        client->loop->events, NULL, client->stream, addresses->text[client->tried++], client->port);
    CHECK(client->connection != NULL);
    evhttp_connection_set_timeout(client->connection, NEVER_S);
    evhttp_connection_set_max_headers_size(client->connection, REPLY_HEAD_BYTES);
    evhttp_connection_set_max_body_size(client->connection, (ev_ssize_t)client->reply_bytes);
    evhttp_connection_set_closecb(client->connection, on_close, client);
    CHECK(evbuffer_add_cb(bufferevent_get_input(client->stream), on_input, client) != NULL);
    CHECK(evbuffer_add_cb(bufferevent_get_output(client->stream), on_output, client) != NULL);
    CHECK(make_request(client, http_flatten(client->body)));
}

static void apply_guard(struct http_client *client)
{
    struct addresses *found = &client->lookup.found;
    size_t kept = 0;

    for (size_t i = 0; i < found->count; i++)
        if (address_passes(client->guard, found->text[i]))
            memmove(found->text[kept++], found->text[i], sizeof found->text[i]);
    found->count = kept;
    client->is_barred = kept == 0;
    if (client->is_barred)
        miss_address(client, "not allowed to call", "its address is not public");
}

static void on_resolved(void *context)
{
    struct http_client *client = context;

    client->tried = 0;
    if (client->lookup.found.count == 0)
        miss_address(client, "cannot resolve", client->lookup.found.failure);
    else if (client->guard != NULL)
        apply_guard(client);
    try_next_address(client);
}

static void report(struct http_client *client)
{
    /* These outlive the client, which the callback may free or use again. */
    char failure[sizeof client->failure], retry_after[sizeof client->retry_after];
    struct evbuffer *body = client->body;
    struct http_result result = {.outcome = client->outcome, .body = bytes_of_text("")};

    if (result.outcome == HTTP_ANSWERED) {
        result.status = client->status;
        if (!client->drops_body)
            result.body = http_flatten(body);
        TEXT_COPY(retry_after, client->retry_after);
        result.retry_after = retry_after[0] != '\0' ? retry_after : NULL;
    } else {
        TEXT_COPY(failure, client->failure);
        result.failure = failure;
        result.is_barred = client->is_barred;
    }
    if (!client->reusable)
        disconnect(client);
    client->body = NULL;
    client->phase = PHASE_IDLE;
    client->callback(client->context, &result);
    evbuffer_free(body);
}

static void on_timer(void *context)
{
    struct http_client *client = context;

    switch (client->phase) {
    case PHASE_IDLE:
        UNREACHABLE();
    case PHASE_RESOLVING:
        resolver_forget(&client->lookup);
        miss_address(client, "cannot resolve", "timed out");
        end_call(client, HTTP_NOT_SENT);
        break;
    case PHASE_CONNECTING:
        miss_address(client, "cannot connect to", "timed out");
        try_next_address(client);
        break;
    case PHASE_UNREACHED:
        try_next_address(client);
        break;
    case PHASE_SENT:
        lose_reply(client, "timed out before a whole reply came");
        disconnect(client);
        break;
    case PHASE_ENDED:
        report(client);
        break;
    }
}

/* The socket is asked too: a close or a stray reply may have come since the loop last polled. */
static bool can_reuse(const struct http_client *client)
{
    char byte;

    return client->reusable && evbuffer_get_length(bufferevent_get_input(client->stream)) == 0 &&
           !tls_has_pending(client->stream) &&
           recv(bufferevent_getfd(client->stream), &byte, 1, MSG_PEEK) < 0 && errno == EAGAIN;
}

static void set_target(struct http_client *client, const char *target)
{
    struct buffer *out = &client->target;

    out->size = 0;
    buffer_add_text(out, client->prefix);
    if (out->size > 0 && out->data[out->size - 1] == '/' && *target == '/')
        out->size--;
    buffer_add_text(out, target);
}

static void keep_header(struct http_client *client, const char *name, const char *value)
{
    buffer_add(&client->headers, name, strlen(name) + 1);
    buffer_add(&client->headers, value, strlen(value) + 1);
}

static void set_headers(struct http_client *client, const struct http_call *call)
{
    client->headers.size = 0;
    if (call->body.size > 0)
        keep_header(client, "Content-Type",
                    call->content_type != NULL ? call->content_type : "application/json");
    for (const struct http_header *extra = call->headers; extra != NULL && extra->name != NULL;
         extra++)
        keep_header(client, extra->name, extra->value);
}

void http_client_call(struct http_client *client, const struct http_call *call,
                      http_callback *callback, void *context)
{
    CHECK(client->phase == PHASE_IDLE);
    client->method = http_method_type(call->method);
    client->body = evbuffer_new();
    CHECK(client->method != 0 && client->body != NULL);
    client->received_bytes = 0;
    client->reply = NULL;
    client->status = 0;
    client->is_barred = false;
    client->callback = callback;
    client->context = context;
    client->deadline_ms = loop_now_ms(client->loop) + lesser(call->timeout_ms, NEVER_S);
    timer_start(client->timer, call->timeout_ms);
    set_target(client, call->target);
    set_headers(client, call);

    if (!url_is_one_word(call->target)) {
        TEXT_COPY(client->failure, "the request's target is not percent-encoded");
        end_call(client, HTTP_NOT_SENT);
    } else if (can_reuse(client)) {
        client->phase = PHASE_SENT;
        CHECK(make_request(client, call->body));
        http_write_now(client->stream);
    } else {
        disconnect(client);
        CHECK(call->body.size == 0 ||
              evbuffer_add(client->body, call->body.data, call->body.size) == 0);
        client->phase = PHASE_RESOLVING;
        if (resolver_find(client->loop->resolver, client->host, &client->lookup))
            on_resolved(client);
    }
}

static char *make_authorization(struct arena *arena, const struct http_client_options *options,
                                const struct url *url)
{
    const char *user = options->user != NULL ? options->user : url->user;
    const char *password = options->password != NULL ? options->password : url->password;
    struct buffer basic = {0};

    if (options->bearer != NULL)
        return memory_copy_text(arena_format(arena, "Bearer %s", options->bearer));
    if (user == NULL)
        return NULL;
    buffer_add_text(&basic, "Basic ");
    crypto_to_base64(&basic, bytes_of_text(arena_format(arena, "%s:%s", user,
                                                        password != NULL ? password : "")));

    char *text = memory_copy_text(buffer_text(&basic));
    buffer_clear(&basic);
    return text;
}

static bool configure(struct http_client *client, struct arena *arena,
                      const struct http_client_options *options, struct error *error)
{
    struct url url;

    if (!url_parse(arena, options->url, &url, error))
        return false;
    if (options->bearer != NULL && !url_is_one_word(options->bearer))
        return FAIL(error, "the token must not contain spaces or control characters");
    client->host = memory_copy_text(url.host);
    client->port = url.port;
    client->authority = memory_copy_text(url.authority);
    client->prefix = memory_copy_text(*url.path != '\0' ? url.path : "/");
    client->authorization = make_authorization(arena, options, &url);
    if (url.secure)
        client->tls = tls_client_context(client->loop, options->ca_file, error);
    return !url.secure || client->tls != NULL;
}

struct http_client *http_client_new(struct loop *loop, const struct http_client_options *options,
                                    struct error *error)
{
    struct http_client *client = memory_new(1, sizeof *client);
    struct arena arena = {0};

    client->loop = loop;
    client->reply_bytes = options->reply_bytes;
    client->drops_body = options->drops_body;
    client->guard = options->guard;
    client->timer = timer_new(loop, on_timer, client);
    client->lookup = (struct lookup){on_resolved, client};
    if (!configure(client, &arena, options, error)) {
        http_client_free(client);
        client = NULL;
    }
    arena_clear(&arena);
    return client;
}

void http_client_free(struct http_client *client)
{
    if (client == NULL)
        return;
    resolver_forget(&client->lookup);
    disconnect(client);
    if (client->body != NULL)
        evbuffer_free(client->body);
    buffer_clear(&client->headers);
    buffer_clear(&client->target);
    timer_free(client->timer);
    free(client->authorization);
    free(client->prefix);
    free(client->authority);
    free(client->host);
    free(client);
}
