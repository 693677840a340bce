/* A complete request, as the server hands it out. Nothing above net/ includes this. */
#pragma once

#include "base/arena.h"
#include "net/http_common.h"
#include "net/http_server.h"

struct http_request {
    struct arena arena; /* holds this struct too */
    struct evhttp_request *message;
    struct connection *connection; /* NULL once it is closed; the message is then ours to free */
    const char *path;
    struct http_parameter *query;
    struct bytes body;
    loop_callback *on_leave;
    void *leave_context;
};

/* NULL if the message is one that evhttp accepts and we do not. */
struct http_request *http_request_new(struct evhttp_request *message);
void http_request_free(struct http_request *request);

/* Gives the answer to evhttp, which frees the message when it has been written. */
void http_request_answer(struct http_request *request, int status, const char *content_type,
                         struct bytes body);
