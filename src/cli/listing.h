/* Showing every page of one of the API's lists: as a table, or with --json as one document. */
#pragma once

#include "cli/client.h"
#include "cli/table.h"

struct listing {
    const char *path; /* without a query */
    void (*add_head)(struct table *table);
    void (*add_row)(struct table *table, const struct json *item);
};

/* Asks as an operator, and returns the exit status. */
int listing_show(const struct listing *listing, const struct client_options *options);
