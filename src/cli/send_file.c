#include "cli/send_file.h"

#include <stdlib.h>

#include "base/json_read.h"
#include "base/memory.h"
#include "cli/file.h"

/* Parses a piece again behind blanks, so that the error has its place in the file. */
static bool explain(struct send_file *file, struct bytes piece, size_t place, struct error *error)
{
    uint8_t *start = file->text.data;
    size_t offset = (size_t)(piece.data - start);
    struct error why;
    struct json *none;

    for (size_t i = 0; i < offset; i++)
        start[i] = start[i] == '\n' ? '\n' : ' ';
    CHECK(!json_parse(bytes_of(start, offset + piece.size), &none, &why));
    return FAIL(error, "%s %zu is not JSON: %s", file->place_name, place, why.text);
}

static bool add(struct send_file *file, struct bytes piece, size_t place, struct error *error)
{
    struct json *json;

    if (piece.size == 0 || piece.data[0] != '{')
        return FAIL(error,
                    "%s %zu is not a command; expected a JSON object, an array of them, or one a "
                    "line",
                    file->place_name, place);
    if (!json_parse(piece, &json, error))
        return explain(file, piece, place, error);
    if (file->count == file->capacity) {
        file->capacity = 2 * file->capacity + 1;
        file->items = memory_resize(file->items, file->capacity, sizeof *file->items);
    }
    file->items[file->count++] = (struct send_entry){
        .command = piece,
        .place = place,
        .pool = arena_copy_text(&file->arena, json_text(json_get(json, "pool"))),
        .external_id = arena_copy_text(&file->arena, json_text(json_get(json, "external_id"))),
    };
    json_free(json);
    return true;
}

static bool read_array(struct send_file *file, struct bytes text, struct error *error)
{
    size_t count;

    if (!json_split(text, NULL, 0, &count))
        return FAIL(error, "it starts with [ and does not end with ]; is it cut short?");

    struct bytes *pieces = memory_new(count, sizeof *pieces);
    bool fine = json_split(text, pieces, count, &count);
    for (size_t i = 0; fine && i < count; i++)
        fine = add(file, pieces[i], i + 1, error);
    free(pieces);
    return fine;
}

static bool read_lines(struct send_file *file, const char *line, struct error *error)
{
    file->place_name = "line";
    for (size_t number = 1; *line != '\0'; number++) {
        size_t size = strcspn(line, "\n");
        struct bytes piece = json_trim(bytes_of(line, size));

        if (piece.size > 0 && !add(file, piece, number, error))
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

static bool read_text(struct send_file *file, struct error *error)
{
    const char *whole = buffer_text(&file->text);
    struct bytes text = json_trim(bytes_of_text(whole));

    file->place_name = "command";
    if (text.size == 0)
        return true;
    if (text.data[0] == '[')
        return read_array(file, text, error);
    if (has_lines((const char *)text.data))
        return read_lines(file, whole, error);
    return add(file, text, 1, error);
}

bool send_file_read(struct send_file *file, const char *path, struct error *error)
{
    return file_read(path, SEND_FILE_BYTES_MAX, &file->text, error) && read_text(file, error) &&
           (file->count > 0 || FAIL(error, "there are no commands in it"));
}

void send_file_clear(struct send_file *file)
{
    free(file->items);
    buffer_clear(&file->text);
    arena_clear(&file->arena);
    *file = (struct send_file){0};
}
