#include "cli/listing.h"

#include <stdlib.h>

#include "cli/print.h"

bool listing_follow(struct client *client, const char *path,
                    void (*visit)(void *context, const struct json *item), void *context)
{
    struct buffer target = {0};
    struct json *page;
    bool has_more = true;

    buffer_add_text(&target, path);
    size_t first_size = target.size;
    while (has_more && (page = client_get(client, buffer_text(&target), "items")) != NULL) {
        const struct json *items = json_get(page, "items");
        const char *next = json_text(json_get(page, "next"));

        for (size_t i = 0; i < json_count(items); i++)
            visit(context, json_at(items, i));
        has_more = next != NULL;
        target.size = first_size;
        client_add_parameter(&target, "after", next);
        json_free(page);
    }
    buffer_clear(&target);
    return !has_more;
}

bool listing_visit(struct client *client, const char *path,
                   void (*visit)(void *context, const struct json *item), void *context)
{
    struct buffer target = {0};

    buffer_add_text(&target, path);
    client_add_parameter(&target, "limit", "1000");

    bool is_whole = listing_follow(client, buffer_text(&target), visit, context);
    buffer_clear(&target);
    return is_whole;
}

struct sheaf {
    const struct listing *listing;
    struct table table;
    struct buffer items; /* as JSON */
};

static void gather(void *context, const struct json *item)
{
    struct sheaf *sheaf = context;
    const struct listing *listing = sheaf->listing;

    if (listing->is_wanted != NULL && !listing->is_wanted(listing->context, item))
        return;
    listing->add_row(&sheaf->table, item);
    print_gather(&sheaf->items, item);
}

int listing_show(const struct listing *listing, const struct client_options *options)
{
    struct sheaf sheaf = {listing};
    struct client *client = client_new(options, ROLE_OPERATOR, NULL);

    listing->add_head(&sheaf.table);
    bool done = client != NULL && listing_visit(client, listing->path, gather, &sheaf);
    if (done && options->json != NULL)
        print_items(&sheaf.items);
    else if (done)
        table_print(&sheaf.table);
    buffer_clear(&sheaf.table.cells);
    buffer_clear(&sheaf.items);
    client_free(client);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
