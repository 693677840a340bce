/*
 * The HTTP server. A handler gets each complete request and answers it once, then or later.
 * Requests that are malformed or past a limit are refused here, with an RFC 9457 problem document,
 * and never reach the handler. The answer to HEAD is sent without its body.
 *
 * Requests that are still arriving share 64 MiB, or twice the body limit if that is more; past it
 * the oldest gets 503. A request that the handler holds is never timed out or evicted, and
 * bounding the memory of those is up to the handler.
 */
#pragma once

#include "base/text.h"
#include "net/loop.h"

struct http_server;
struct http_request;

struct http_limits {
    size_t body_bytes;  /* past it: 413 */
    size_t head_bytes;  /* the request line and the headers */
    size_t connections; /* at the limit, the one that has kept us waiting longest makes room */
    int64_t request_ms; /* from a request's first byte to its last, and to take the answer */
    int64_t idle_ms;    /* between requests */
};

struct http_server_options {
    const char *listen; /* HOST:PORT or [ADDRESS]:PORT; port 0 takes a free one */
    const char *tls_certificate, *tls_key; /* PEM files; NULL for plain HTTP */
    struct http_limits limits;
    void (*handle)(void *context, struct http_request *request);
    void *context;
};

/*
 * NULL on failure. Freeing it abandons every unanswered request; answers already given go out as
 * far as their sockets take them at once.
 */
struct http_server *http_server_new(struct loop *loop, const struct http_server_options *options,
                                    struct error *error);
void http_server_free(struct http_server *server);
int http_server_port(const struct http_server *server);

/* What these return lives until the request is answered. */
const char *http_method(const struct http_request *request);
const char *http_peer(const struct http_request *request); /* the address, without the port */
struct bytes http_body(const struct http_request *request);

/* The first header of that name, in any letter case, or NULL. */
const char *http_header(const struct http_request *request, const char *name);

/* Percent-decoded, without the query. */
const char *http_path(const struct http_request *request);

/* The query's parameters in order, form-decoded, up to one with a NULL key. */
struct http_parameter {
    const char *key, *value;
};

const struct http_parameter *http_query(const struct http_request *request);

/* The first parameter of that name, or NULL. */
const char *http_query_value(const struct http_request *request, const char *key);

void http_add_header(struct http_request *request, const char *name, const char *value);

/*
 * Each request ends with exactly one of these two, even if its client has left or the server has
 * been freed. http_hang_up closes the connection without a word.
 */
void http_reply(struct http_request *request, int status, const char *content_type,
                struct bytes body);
void http_hang_up(struct http_request *request);

/*
 * For a request that is held long: calls back once if the client leaves, or closes its sending
 * side, before the answer. The request must still be ended.
 */
void http_on_leave(struct http_request *request, loop_callback *callback, void *context);
