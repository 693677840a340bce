/* From a request to its handler, past the token and the names of the query's parameters. */
#pragma once

#include "api/gate.h"
#include "net/http_server.h"

enum access {
    ACCESS_OPEN, /* the handler asks for a token itself, or needs none */
    ACCESS_ANY_TOKEN,
    ACCESS_SHOP,
    ACCESS_OPERATOR,     /* a read-only one only with GET */
    ACCESS_ANY_OPERATOR, /* a read-only one too: the request changes nothing that others see */
};

/* What handlers work with. */
struct services {
    struct loop *loop;
    struct store *store;
    struct intake *intake;
    struct sources *sources;
    struct feed *feed;
    struct delivery *delivery;
    struct gate *gate;
    struct sessions *sessions;
    struct console *console;
    struct backups *backups;
    struct metrics *metrics;
    const struct policy *policy;
    const char *node; /* this node's name */
};

enum { ARGUMENTS_MAX = 3, ARGUMENT_SIZE = 160 };

/*
 * It lasts while the handler runs. The caller lasts longer, through a store job that the handler
 * starts: the configuration changes only when the store has been drained.
 */
struct call {
    struct http_request *request;
    const struct caller *caller; /* NULL with ACCESS_OPEN */
    const struct services *services;
    char arguments[ARGUMENTS_MAX][ARGUMENT_SIZE]; /* a longer one is cut */
    bool is_by_session;
    struct digest token; /* unless it is */
};

struct route {
    const char *method; /* or "*" for any */

    /* Each {name} takes one segment as an argument, and a final * takes whatever is left. */
    const char *path;
    enum access access;

    /*
     * Separated by spaces, with * after one that may repeat. Any other is refused, lest a mistyped
     * dry_run form a receipt. With NULL all are let through.
     */
    const char *parameters;
    void (*handle)(const struct call *call);
};

/* Hands the request to the first route that matches, or refuses it. A NULL method ends them. */
void router_handle(const struct route *routes, const struct services *services,
                   struct http_request *request);
