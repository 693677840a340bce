/* Showing every page of one of the API's lists: as a table, or with --json as one document. */
#pragma once

#include "cli/client.h"
#include "cli/table.h"

struct listing {
    const char *path; /* may have a query */
    void (*add_head)(struct table *table);
    void (*add_row)(struct table *table, const struct json *item);

    bool (*is_wanted)(void *context, const struct json *item); /* NULL for all */
    void *context;
};

/* Asks as an operator, and returns the exit status. */
int listing_show(const struct listing *listing, const struct client_options *options);

/* Only goes through the items. False if some page could not be had. */
MUST_USE bool listing_visit(struct client *client, const char *path,
                            void (*visit)(void *context, const struct json *item), void *context);

/* Likewise where the server sizes the pages. */
MUST_USE bool listing_follow(struct client *client, const char *path,
                             void (*visit)(void *context, const struct json *item), void *context);
