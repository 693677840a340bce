#include "cli/listing.h"

#include <stdlib.h>

#include "base/json_write.h"
#include "cli/print.h"
#include "net/http_client.h"

/* Adds every page's items to both the table and the open array. */
static bool read_pages(const struct listing *listing, struct client *client, struct table *table,
                       struct buffer *array)
{
    struct buffer target = {0};
    struct json *page;
    bool has_more = true;

    buffer_format(&target, "%s?limit=1000", listing->path);
    size_t first_size = target.size;
    while (has_more && (page = client_get(client, buffer_text(&target), "items")) != NULL) {
        const struct json *items = json_get(page, "items");
        const char *next = json_text(json_get(page, "next"));

        for (size_t i = 0; i < json_count(items); i++) {
            listing->add_row(table, json_at(items, i));
            json_put_raw(array, NULL, bytes_of_text(""));
            json_print(array, json_at(items, i));
        }
        has_more = next != NULL;
        target.size = first_size;
        buffer_add_text(&target, "&after=");
        http_add_encoded(&target, has_more ? next : "");
        json_free(page);
    }
    buffer_clear(&target);
    return !has_more;
}

int listing_show(const struct listing *listing, const struct client_options *options)
{
    struct table table = {0};
    struct buffer json = {0};
    struct client *client = client_new(options, ROLE_OPERATOR, NULL);

    listing->add_head(&table);
    json_open_object(&json, NULL);
    json_open_array(&json, "items");
    bool done = client != NULL && read_pages(listing, client, &table, &json);
    json_close_array(&json);
    json_close_object(&json);
    if (done && options->json != NULL)
        print_raw(buffer_bytes(&json));
    else if (done)
        table_print(&table);
    buffer_clear(&table.cells);
    buffer_clear(&json);
    client_free(client);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
