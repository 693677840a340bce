#include "cli/orders.h"

#include <stdlib.h>

#include "base/json_read.h"
#include "base/memory.h"
#include "cli/file.h"

/* Parses a piece again behind blanks, so that the error has its place in the file. */
static bool explain(struct orders *orders, struct bytes piece, size_t place, struct error *error)
{
    uint8_t *start = orders->text.data;
    size_t offset = (size_t)(piece.data - start);
    struct error why;
    struct json *none;

    for (size_t i = 0; i < offset; i++)
        start[i] = start[i] == '\n' ? '\n' : ' ';
    CHECK(!json_parse(bytes_of(start, offset + piece.size), &none, &why));
    return FAIL(error, "%s %zu is not JSON: %s", orders->place_name, place, why.text);
}

static bool add(struct orders *orders, struct bytes piece, size_t place, struct error *error)
{
    struct json *json;

    if (piece.size == 0 || piece.data[0] != '{')
        return FAIL(error,
                    "%s %zu is not a command; expected a JSON object, an array of them, or one a "
                    "line",
                    orders->place_name, place);
    if (!json_parse(piece, &json, error))
        return explain(orders, piece, place, error);
    if (orders->count == orders->capacity) {
        orders->capacity = 2 * orders->capacity + 1;
        orders->items = memory_resize(orders->items, orders->capacity, sizeof *orders->items);
    }
    orders->items[orders->count++] = (struct order){
        .command = piece,
        .place = place,
        .pool = arena_copy_text(&orders->arena, json_text(json_get(json, "pool"))),
        .external_id = arena_copy_text(&orders->arena, json_text(json_get(json, "external_id"))),
    };
    json_free(json);
    return true;
}

static bool read_array(struct orders *orders, struct bytes text, struct error *error)
{
    size_t count;

    if (!json_split(text, NULL, 0, &count))
        return FAIL(error, "it starts with [ and does not end with ]; is it cut short?");

    struct bytes *pieces = memory_new(count, sizeof *pieces);
    bool fine = json_split(text, pieces, count, &count);
    for (size_t i = 0; fine && i < count; i++)
        fine = add(orders, pieces[i], i + 1, error);
    free(pieces);
    return fine;
}

static bool read_lines(struct orders *orders, const char *line, struct error *error)
{
    orders->place_name = "line";
    for (size_t number = 1; *line != '\0'; number++) {
        size_t size = strcspn(line, "\n");
        struct bytes piece = json_trim(bytes_of(line, size));

        if (piece.size > 0 && !add(orders, piece, number, error))
            return false;
        line += size + (line[size] == '\n');
    }
    return true;
}

/* Whether the first line is a command all by itself. */
static bool has_lines(const char *text)
{
    struct json *json;
    struct error ignored;
    bool is_whole = json_parse(bytes_of(text, strcspn(text, "\n")), &json, &ignored);

    json_free(json);
    return is_whole;
}

static bool read_text(struct orders *orders, struct error *error)
{
    const char *whole = buffer_text(&orders->text);
    struct bytes text = json_trim(bytes_of_text(whole));

    orders->place_name = "command";
    if (text.size == 0)
        return true;
    if (text.data[0] == '[')
        return read_array(orders, text, error);
    if (has_lines((const char *)text.data))
        return read_lines(orders, whole, error);
    return add(orders, text, 1, error);
}

bool orders_read(struct orders *orders, const char *path, struct error *error)
{
    return file_read(path, ORDERS_BYTES_MAX, &orders->text, error) && read_text(orders, error) &&
           (orders->count > 0 || FAIL(error, "there are no commands in it"));
}

void orders_clear(struct orders *orders)
{
    free(orders->items);
    buffer_clear(&orders->text);
    arena_clear(&orders->arena);
    *orders = (struct orders){0};
}
