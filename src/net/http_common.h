/* What the HTTP server and client share of evhttp. Nothing above net/ includes this. */
#pragma once

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <event2/http_struct.h>
#include <event2/keyvalq_struct.h>
#include <sys/queue.h>

#include "base/bytes.h"

/* NULL and 0 for a method that is not supported. */
const char *http_method_name(enum evhttp_cmd_type type);
enum evhttp_cmd_type http_method_type(const char *name);

/* How a message says where its body ends. evhttp takes more than is safe. */
enum http_framing {
    FRAMING_NONE,
    FRAMING_EMPTY,
    FRAMING_LENGTH,
    FRAMING_CHUNKED,
    FRAMING_AMBIGUOUS, /* two readers could disagree */
};

enum http_framing http_framing(const struct evhttp_request *message);

/* The most bytes that a message within these limits takes, with the lines of its chunks. */
size_t http_wire_limit(size_t head_bytes, size_t body_bytes);

/* All of the buffer in one piece. Never a NULL pointer. */
struct bytes http_flatten(struct evbuffer *buffer);

void http_add_length(struct evhttp_request *message, size_t body_bytes);

/* Writes what evhttp has just queued in this turn of the loop, without asking epoll first. */
void http_write_now(struct bufferevent *stream);

/*
 * libevent reads 4 KB a turn, which on a busy loop makes a large message slow. Called after each
 * read, with its size and that of the turn's reads so far, this reads on for up to 256 KB.
 */
void http_read_on(struct bufferevent *stream, size_t read_bytes, size_t turn_bytes);
