/*
 * The requests of ATOL Web Requests, apart from how they travel: a call that was held up on its
 * way is answered here just as one that came in time.
 */
#pragma once

#include "emulator/atol/spool.h"
#include "emulator/rack.h"

enum { ROUTES_TASKS_MAX = 1000 }; /* in one job */

struct routes_call {
    const char *method, *path;
    struct spool *spool; /* NULL if the call names an unknown register */
    struct bytes body;
};

/* Whether a path is served without authentication. */
bool routes_is_public(const char *path);

/* Whether the call posts a receipt or a correction. It parses the body. */
bool routes_has_receipt(const struct routes_call *call);

/* Does what the call asks, appends the JSON of the answer, and returns the HTTP status. */
int routes_answer(struct rack *rack, const struct routes_call *call, struct buffer *out);

/* Appends the body of an HTTP error, and returns the status. */
int routes_refuse(struct buffer *out, int status, const char *why);
