/* The address that a shop gives for ATOL Online's callback. */
#pragma once

#include "base/arena.h"

enum { CALLBACK_LENGTH_MAX = 256 }; /* characters */

/* Both parts are ASCII, and fit to go on the wire. */
struct callback {
    const char *origin; /* http[s]://[USER:PASSWORD@]HOST[:PORT] */
    const char *target; /* the path and the query */

    /* ATOL Online's mask is narrower than what can be called, and its reports say so. */
    bool fits_mask;
};

/* False if it cannot be called. */
MUST_USE bool callback_parse(struct arena *arena, const char *url, struct callback *callback);
