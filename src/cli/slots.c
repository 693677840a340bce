/* kvit slots: what the server last knew of each slot. */
#include <stdlib.h>

#include "base/json_write.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/table.h"
#include "net/http_client.h"

static void add_row(struct table *table, const struct json *slot)
{
    static const char *const columns[] = {
        "name", "pool", "state", "fn_number", "last_document_number", "format", "shift_number"};
    int64_t age_ms;

    for (size_t i = 0; i < COUNT_OF(columns); i++)
        table_add_json(table, json_get(slot, columns[i]));
    if (json_integer(json_get(slot, "age_ms"), 0, INT64_MAX, &age_ms))
        table_format(table, "%s s ago", decimal_format(age_ms / 1000, 0).text);
    else
        table_add(table, NULL);
    table_add_json(table, json_get(slot, "warnings"));
    table_add_json(table, json_get(slot, "reason"));
    table_add_json(table, json_get(slot, "detail"));
    table_end_row(table);
}

/* Adds every page's slots to both the table and the open array. */
static bool read_pages(struct client *client, struct table *table, struct buffer *array)
{
    static const char first_page[] = "/v1/slots?limit=1000";
    struct buffer target = {0};
    struct json *page;
    bool has_more = true;

    buffer_add_text(&target, first_page);
    while (has_more && (page = client_get(client, buffer_text(&target), "items")) != NULL) {
        const struct json *items = json_get(page, "items");
        const char *next = json_text(json_get(page, "next"));

        for (size_t i = 0; i < json_count(items); i++) {
            add_row(table, json_at(items, i));
            json_put_raw(array, NULL, bytes_of_text(""));
            json_print(array, json_at(items, i));
        }
        has_more = next != NULL;
        target.size = strlen(first_page);
        buffer_add_text(&target, "&after=");
        http_add_encoded(&target, has_more ? next : "");
        json_free(page);
    }
    buffer_clear(&target);
    return !has_more;
}

int slots_main(int argc, char **argv)
{
    struct client_options options = {0};
    struct client_flags flags = client_flags(&options);
    struct table table = {0};
    struct buffer json = {0};

    usage_parse(&(struct usage){"slots [OPTIONS]",
                                "Lists the slots with their state and what is known of their "
                                "drives.\nIt needs an operator's token, and asks no device.",
                                "kvit slots --config /etc/kvit/kvit.conf", flags.table},
                argc, argv);

    struct client *client = client_new(&options, ROLE_OPERATOR, NULL);
    table_head(&table, "SLOT", "POOL", "STATE", "DRIVE", "LAST", "FORMAT", "SHIFT", "CHECKED",
               "WARNINGS", "REASON", "DETAIL", NULL);
    json_open_object(&json, NULL);
    json_open_array(&json, "items");
    bool done = client != NULL && read_pages(client, &table, &json);
    json_close_array(&json);
    json_close_object(&json);
    if (done && options.json != NULL)
        print_raw(buffer_bytes(&json));
    else if (done)
        table_print(&table);
    buffer_clear(&table.cells);
    buffer_clear(&json);
    client_free(client);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
