/*
 * A docket: the decisions of one request, from its body to its answer. Each is a job of its own
 * and stands or falls alone. One is answered as itself; several as a list, in their order.
 *
 * A reader that returns false has answered the request, and the caller drops the docket.
 */
#pragma once

#include "api/router.h"
#include "base/json_read.h"
#include "store/nodes.h"

enum { DOCKET_MAX = 1000, COMMENT_MAX = 2000 }; /* decisions; characters */

struct motion {
    union {
        struct decision decision;
        struct resolve_job resolve;
        struct assign_job assign;
        struct order_job order;
        struct drive_job drive;
        struct forget_job forget;
    };
    struct docket *docket;
    struct buffer answer;
};

struct docket_kind {
    const char *noun;        /* what is decided about */
    const char *const *keys; /* that the body may have, ending with NULL */
    bool needs_no_comment;

    /* Writes the members of what a decision has left. */
    void (*write)(struct buffer *out, const struct motion *motion);
};

struct docket {
    const struct docket_kind *kind;
    struct http_request *request;
    const struct services *services;
    const char *operator_name, *comment;
    const char *action; /* for the log */
    struct json *body;
    char argument[ARGUMENT_SIZE]; /* the path's first */

    const struct json *list; /* NULL for one decision */
    struct motion *motions;
    size_t count, pending, made;
};

/*
 * Reads the body's keys and its comment. With `list_key`, there is a motion for each element of
 * that array, and otherwise one. The caller fills them in and gives every one to the store, or
 * else drops the docket. NULL if it has refused the request.
 */
struct docket *docket_open(const struct call *call, const struct docket_kind *kind,
                           const char *list_key);
void docket_drop(struct docket *docket);

/* That `value`, which is at `place`, is an object with no other keys. `place` may be "". */
MUST_USE bool docket_check_keys(const struct docket *docket, const char *place,
                                const struct json *value, const char *const *keys);

/* Answers that the member `key` of `place` is wrong, and is false. Either may be "". */
bool docket_refuse(const struct docket *docket, const char *place, const char *key,
                   const char *detail);
