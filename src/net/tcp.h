/*
 * TCP streams, for protocols that exchange short messages in turn.
 *
 * Nothing is buffered here: bytes go straight to the kernel, and a peer that lets the kernel's
 * buffer fill up loses its connection. A stream that we opened ends with a reset, even when the
 * process is killed, so that what the kernel has not yet delivered is never delivered.
 */
#pragma once

#include "base/text.h"
#include "net/loop.h"

struct tcp_stream;
struct tcp_listener;

struct tcp_address {
    char host[256]; /* without brackets */
    uint16_t port;
};

/* Each may free the stream. */
struct tcp_handler {
    loop_callback *on_open; /* only for tcp_connect */
    void (*on_data)(void *context, struct bytes data);

    /* The stream could not be opened, or is over. It must then be freed. */
    void (*on_end)(void *context, const char *why);
};

/* Reads tcp://HOST[:PORT]. An error never quotes the text. */
MUST_USE bool tcp_parse_url(const char *url, uint16_t usual_port, struct tcp_address *address,
                            struct error *error);

/* Tries each of the host's addresses, all within `timeout_ms`. Borrows the handler. */
struct tcp_stream *tcp_connect(struct loop *loop, const struct tcp_address *address,
                               int64_t timeout_ms, const struct tcp_handler *handler,
                               void *context);

/* On an open stream. A failure comes later, as the stream's end. */
void tcp_send(struct tcp_stream *stream, struct bytes data);

void tcp_free(struct tcp_stream *stream);

/* It owns the stream, whose events go to the listener's handler and context. */
typedef void tcp_acceptor(void *context, struct tcp_stream *stream);

/* `address` is HOST:PORT or [ADDRESS]:PORT. Borrows the handler. NULL on failure. */
struct tcp_listener *tcp_listen(struct loop *loop, const char *address, tcp_acceptor *on_accept,
                                const struct tcp_handler *handler, void *context,
                                struct error *error);

/* Its streams live on. */
void tcp_listener_free(struct tcp_listener *listener);

int tcp_listener_port(const struct tcp_listener *listener);
