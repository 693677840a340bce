/*
 * The HTTP client: one connection to one server, kept open, with one call on it at a time.
 *
 * A request goes out at most once. It is never resent, no redirect is followed, and bytes left
 * over from an earlier call are never taken as its answer. TLS peers are verified.
 */
#pragma once

#include "base/text.h"
#include "net/address.h"
#include "net/loop.h"

struct http_client;

enum http_outcome {
    HTTP_NOT_SENT, /* provably: the name did not resolve, or the connection or TLS failed */
    HTTP_ANSWERED, /* a whole reply came, with any status */
    HTTP_UNKNOWN,  /* the server may have got the request */
};

/* Valid during the callback. */
struct http_result {
    enum http_outcome outcome;
    int status;
    struct bytes body;
    const char *failure;     /* unless answered: why, in words */
    bool is_barred;          /* not sent, because the guard let none of the host's addresses pass */
    const char *retry_after; /* the answer's header of that name, or NULL */
};

/* It may make the next call, or free the client. */
typedef void http_callback(void *context, const struct http_result *result);

struct http_client_options {
    const char *url;             /* http[s]://[USER:PASSWORD@]HOST[:PORT][/PREFIX] */
    const char *user, *password; /* Basic authentication; they win over the URL's */
    const char *bearer;          /* or a bearer token */
    const char *ca_file;         /* NULL for the system's authorities */
    size_t reply_bytes;          /* a longer body is HTTP_UNKNOWN */
    bool drops_body; /* unless this is set: then the status is enough, and the body is not kept */

    /* Borrowed; NULL for none. It judges the very addresses that are connected to. */
    const struct address_guard *guard;
};

/* Checks the URL, and writes it to `plain` without its user and password. */
MUST_USE bool http_check_url(const char *url, struct buffer *plain, struct error *error);

/* Appends `text` percent-encoded, for a path segment or a query value. */
void http_add_encoded(struct buffer *out, const char *text);

/* Copies the options and connects only when first called. NULL on failure. */
struct http_client *http_client_new(struct loop *loop, const struct http_client_options *options,
                                    struct error *error);

/* A call in flight is dropped without its callback. */
void http_client_free(struct http_client *client);

struct http_header {
    const char *name, *value; /* the caller's own words: a line break in either is a bug */
};

struct http_call {
    const char *method;
    const char *target;       /* the encoded path and query, which follow the URL's prefix */
    struct bytes body;        /* JSON, or empty */
    int64_t timeout_ms;       /* for the whole call, however slowly the reply drips */
    const char *content_type; /* of a body that is not plain application/json */
    const struct http_header *headers; /* more of them, up to a NULL name; may be NULL */
};

/* Copies the call. */
void http_client_call(struct http_client *client, const struct http_call *call,
                      http_callback *callback, void *context);
