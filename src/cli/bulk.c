#include "cli/bulk.h"

#include "admin/docket.h"
#include "base/json_write.h"
#include "cli/print.h"

struct part {
    const char *name;
    struct bytes json;
};

void bulk_add(struct bulk *bulk, const char *name, struct buffer *json)
{
    struct part part = {arena_copy_text(&bulk->arena, name),
                        arena_copy(&bulk->arena, buffer_bytes(json))};

    buffer_add(&bulk->parts, &part, sizeof part);
    buffer_clear(json);
}

static size_t bulk_count(const struct bulk *bulk)
{
    return BUFFER_COUNT(&bulk->parts, struct part);
}

static struct json *post_parts(const struct bulk *bulk, struct client *client,
                               const struct part *parts, size_t count)
{
    struct buffer body = {0};

    json_open_object(&body, NULL);
    json_put_text(&body, "action", bulk->action);
    json_put_text(&body, "comment", bulk->comment);
    json_open_array(&body, bulk->list_key);
    for (size_t i = 0; i < count; i++)
        json_put_raw(&body, NULL, parts[i].json);
    json_close_array(&body);
    json_close_object(&body);

    struct json *answer = client_demand(client, "POST", bulk->path, buffer_bytes(&body));
    buffer_clear(&body);
    return answer;
}

/* Into `array` for programs, or with NULL to a person. */
static bool report(const struct bulk *bulk, const char *name, const struct json *item,
                   struct buffer *array)
{
    const struct json *thing = json_get(item, bulk->noun);
    const char *detail = json_text(json_get(json_get(item, "error"), "detail"));

    if (array != NULL)
        print_gather(array, item);
    else if (thing != NULL)
        bulk->tell(thing, bulk->action);
    else
        (void)print_failure("%s %s: %s", bulk->noun, name, detail != NULL ? detail : "no answer");
    return thing != NULL;
}

bool bulk_send(const struct bulk *bulk, struct client *client, bool as_json)
{
    const struct part *parts = BUFFER_ITEMS(&bulk->parts, struct part);
    struct buffer array = {0};
    size_t sent = 0, done = 0;

    while (sent < bulk_count(bulk)) {
        size_t count = (size_t)lesser((int64_t)(bulk_count(bulk) - sent), DOCKET_MAX);
        struct json *answer = post_parts(bulk, client, parts + sent, count);

        if (answer == NULL)
            break;
        for (size_t i = 0; i < count; i++)
            done += report(bulk, parts[sent++].name, json_at(json_get(answer, "items"), i),
                           as_json ? &array : NULL);
        json_free(answer);
    }
    if (as_json)
        print_items(&array);
    buffer_clear(&array);
    return done == bulk_count(bulk);
}

void bulk_clear(struct bulk *bulk)
{
    buffer_clear(&bulk->parts);
    arena_clear(&bulk->arena);
}
