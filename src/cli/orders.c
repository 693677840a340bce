#include "cli/orders.h"

#include <stdlib.h>

#include "base/json_read.h"
#include "base/memory.h"
#include "cli/file.h"

#define WHITE_SPACE " \t\r\n"

static bool add(struct orders *orders, const struct json *json, struct bytes text, size_t place,
                struct error *error)
{
    if (json_kind(json) != JSON_OBJECT)
        return FAIL(error, "%s %zu is not a command, which is a JSON object", orders->place_name,
                    place);
    if (orders->count == orders->capacity) {
        orders->capacity = 2 * orders->capacity + 1;
        orders->items = memory_resize(orders->items, orders->capacity, sizeof *orders->items);
    }
    orders->items[orders->count++] = (struct order){
        .command = text,
        .place = place,
        .pool = arena_copy_text(&orders->arena, json_text(json_get(json, "pool"))),
        .external_id = arena_copy_text(&orders->arena, json_text(json_get(json, "external_id"))),
    };
    return true;
}

static bool read_document(struct orders *orders, struct error *error)
{
    struct bytes whole = buffer_bytes(&orders->text);
    struct buffer text = {0};
    struct json *root;

    orders->place_name = "command";
    if (!json_parse(whole, &root, error)) {
        struct error why = *error;

        return FAIL(error, "%s; expected one command, an array of them, or one a line", why.text);
    }

    bool fine = json_kind(root) == JSON_ARRAY || add(orders, root, whole, 1, error);
    for (size_t i = 0; fine && i < json_count(root); i++) {
        text.size = 0;
        json_print(&text, json_at(root, i));
        fine = add(orders, json_at(root, i), arena_copy(&orders->arena, buffer_bytes(&text)), i + 1,
                   error);
    }
    buffer_clear(&text);
    json_free(root);
    return fine;
}

static bool read_line(struct orders *orders, struct bytes line, size_t number, struct error *error)
{
    static const char own_line[] = " at line 1,";
    struct error why;
    struct json *json;

    if (!json_parse(line, &json, &why)) {
        /* The parser saw this line alone. */
        const char *place = strstr(why.text, own_line);

        if (place == NULL)
            return FAIL(error, "%s at line %zu", why.text, number);
        return FAIL(error, "%.*s at line %zu,%s", (int)(place - why.text), why.text, number,
                    place + strlen(own_line));
    }

    bool fine = add(orders, json, line, number, error);
    json_free(json);
    return fine;
}

static bool read_lines(struct orders *orders, struct error *error)
{
    const char *line = buffer_text(&orders->text);

    orders->place_name = "line";
    for (size_t number = 1; *line != '\0'; number++) {
        size_t size = strcspn(line, "\n");

        if (strspn(line, " \t\r") < size && !read_line(orders, bytes_of(line, size), number, error))
            return false;
        line += size + (line[size] == '\n');
    }
    return true;
}

/* Whether the first line is a command all by itself. */
static bool has_lines(const char *text)
{
    struct json *json = NULL;
    struct error ignored;
    bool is_whole =
        text[0] == '{' && json_parse(bytes_of(text, strcspn(text, "\n")), &json, &ignored);

    json_free(json);
    return is_whole;
}

bool orders_read(struct orders *orders, const char *path, struct error *error)
{
    if (!file_read(path, ORDERS_BYTES_MAX, &orders->text, error))
        return false;

    const char *text = buffer_text(&orders->text);
    text += strspn(text, WHITE_SPACE);
    if (*text != '\0' && !(has_lines(text) ? read_lines : read_document)(orders, error))
        return false;
    return orders->count > 0 || FAIL(error, "there are no commands in it");
}

void orders_clear(struct orders *orders)
{
    free(orders->items);
    buffer_clear(&orders->text);
    arena_clear(&orders->arena);
    *orders = (struct orders){0};
}
