#include "base/json_read.h"

#include <ctype.h>
#include <limits.h>

#include <json-c/json.h>

static const char byte_order_mark[] = "\xEF\xBB\xBF";

static json_object *inner(const struct json *value)
{
    return (json_object *)value;
}

static const struct json *outer(const json_object *value)
{
    return (const struct json *)value;
}

/*
 * Even when strict, json-c takes NaN, 01.5, 1., single quotes, overlong UTF-8, NUL in a string
 * and a repeated key. The screen goes over the text first and refuses those.
 */
struct screen {
    struct bytes rest;
    size_t members; /* in all objects; more than the tree holds means a repeated key */
    size_t containers_left;
};

static void skip(struct screen *screen, size_t size)
{
    screen->rest = bytes_of(screen->rest.data + size, screen->rest.size - size);
}

static bool take_text(struct screen *screen, const char *text)
{
    size_t size = strlen(text);

    if (size > screen->rest.size || memcmp(screen->rest.data, text, size) != 0)
        return false;
    skip(screen, size);
    return true;
}

static size_t take_digits(struct screen *screen)
{
    size_t count = 0;

    while (count < screen->rest.size && isdigit(screen->rest.data[count]))
        count++;
    skip(screen, count);
    return count;
}

static const char *screen_string(struct screen *screen)
{
    for (;;) {
        skip(screen, text_plain_size(screen->rest));
        if (screen->rest.size == 0 || take_text(screen, "\""))
            return NULL;
        if (take_text(screen, "\\u0000"))
            return "a NUL character";
        if (take_text(screen, "\\")) {
            skip(screen, screen->rest.size > 0);
            continue;
        }
        bool is_control = screen->rest.data[0] < ' ';
        skip(screen, 1);
        return is_control ? "a control character that is not escaped" : "text that is not UTF-8";
    }
}

static bool take_number(struct screen *screen)
{
    (void)take_text(screen, "-");
    if (take_text(screen, "0") ? take_digits(screen) > 0 : take_digits(screen) == 0)
        return false;
    if (take_text(screen, ".") && take_digits(screen) == 0)
        return false;
    if (!take_text(screen, "e") && !take_text(screen, "E"))
        return true;
    if (!take_text(screen, "+"))
        (void)take_text(screen, "-");
    return take_digits(screen) > 0;
}

/* Returns what is wrong, or NULL. */
static const char *screen_text(struct screen *screen)
{
    const char *fault = NULL;

    while (fault == NULL && screen->rest.size > 0) {
        uint8_t next = screen->rest.data[0];

        if (next == '"') {
            skip(screen, 1);
            fault = screen_string(screen);
        } else if (next == '-' || isdigit(next)) {
            fault = take_number(screen) ? NULL : "a malformed number";
        } else if (next != '\0' && strchr(":,{}[] \n\r\t", next) != NULL) {
            screen->members += next == ':';
            if ((next == '{' || next == '[') && screen->containers_left-- == 0)
                return "more than 20,000 objects and arrays";
            skip(screen, 1);
        } else if (!take_text(screen, "true") && !take_text(screen, "false") &&
                   !take_text(screen, "null")) {
            fault = "unexpected character";
        }
    }
    return fault;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than JSON_DEPTH_MAX */
static size_t count_members(const struct json *value)
{
    enum json_kind kind = json_kind(value);
    size_t count = 0;

    if (kind == JSON_OBJECT)
        for (struct json_member m = json_first(value); m.key != NULL; m = json_next(m))
            count += 1 + count_members(m.value);
    if (kind == JSON_ARRAY)
        for (size_t i = json_count(value); i-- > 0;)
            count += count_members(json_at(value, i));
    return count;
}

static bool fail_at(struct error *error, const char *fault, struct bytes text, size_t offset)
{
    size_t line = 1, line_start = 0;

    for (size_t i = 0; i < offset && i < text.size; i++) {
        if (text.data[i] == '\n') {
            line++;
            line_start = i + 1;
        }
    }
    return FAIL(error, "%s at line %zu, byte %zu", fault, line, offset - line_start + 1);
}

static bool build_tree(struct bytes text, json_object **tree, struct error *error)
{
    json_tokener *tokener = json_tokener_new_ex(JSON_DEPTH_MAX);

    CHECK(tokener != NULL);
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    *tree = json_tokener_parse_ex(tokener, (const char *)text.data, (int)text.size);
    size_t offset = json_tokener_get_parse_end(tokener);
    if (json_tokener_get_error(tokener) == json_tokener_continue)
        *tree = json_tokener_parse_ex(tokener, "", 1); /* the NUL tells it that this is all */
    enum json_tokener_error fault = json_tokener_get_error(tokener);
    json_tokener_free(tokener);
    return fault == json_tokener_success ||
           fail_at(error, json_tokener_error_desc(fault), text, offset);
}

/* False if `keys` has it already. `quoted` is a string, as it is spelled in the text. */
static bool add_key(json_object *keys, struct bytes quoted)
{
    json_object *key;
    struct error error;

    CHECK(build_tree(quoted, &key, &error));
    bool is_new = !json_object_object_get_ex(keys, json_object_get_string(key), NULL);
    CHECK(json_object_object_add(keys, json_object_get_string(key), NULL) == 0);
    json_object_put(key);
    return is_new;
}

/* The offset of the first key that its object already has. The text has been parsed. */
static size_t find_repeated_key(struct bytes text)
{
    json_object *keys[JSON_DEPTH_MAX + 1] = {0}; /* of each object that is open, from 1 */
    struct screen screen = {text};
    size_t depth = 0, start = 0, end = 0; /* of the last string */

    while (screen.rest.size > 0) {
        uint8_t next = screen.rest.data[0];

        skip(&screen, 1);
        if (next == '"') {
            start = text.size - screen.rest.size - 1;
            (void)screen_string(&screen);
            end = text.size - screen.rest.size;
        } else if (next == '{') {
            CHECK(depth < JSON_DEPTH_MAX);
            keys[++depth] = json_object_new_object();
            CHECK(keys[depth] != NULL);
        } else if (next == '}' && depth > 0) {
            json_object_put(keys[depth--]);
        } else if (next == ':' && !add_key(keys[depth], bytes_of(text.data + start, end - start))) {
            break;
        }
    }
    while (depth > 0)
        json_object_put(keys[depth--]);
    return start;
}

static bool parse(struct bytes text, size_t containers_max, struct json **root, struct error *error)
{
    struct screen screen = {text, .containers_left = containers_max};
    json_object *tree;

    *root = NULL;
    (void)take_text(&screen, byte_order_mark);
    text = screen.rest;
    if (text.size == 0 || text.size > INT_MAX)
        return FAIL(error, "the text is %s", text.size == 0 ? "empty" : "too long");

    const char *fault = screen_text(&screen);
    if (fault != NULL)
        return fail_at(error, fault, text, text.size - screen.rest.size);
    if (!build_tree(text, &tree, error))
        return false;
    if (screen.members != count_members(outer(tree))) {
        json_object_put(tree);
        return fail_at(error, "an object has the same key twice, the second time", text,
                       find_repeated_key(text));
    }
    *root = (struct json *)tree;
    return true;
}

bool json_parse(struct bytes text, struct json **root, struct error *error)
{
    return parse(text, JSON_CONTAINERS_MAX, root, error);
}

bool json_parse_trusted(struct bytes text, struct json **root, struct error *error)
{
    return parse(text, SIZE_MAX, root, error);
}

static bool is_space(uint8_t byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

static struct bytes without_spaces(struct bytes text)
{
    while (text.size > 0 && is_space(text.data[0]))
        text = bytes_of(text.data + 1, text.size - 1);
    while (text.size > 0 && is_space(text.data[text.size - 1]))
        text.size--;
    return text;
}

struct bytes json_trim(struct bytes text)
{
    struct screen screen = {text};

    (void)take_text(&screen, byte_order_mark);
    return without_spaces(screen.rest);
}

bool json_split(struct bytes text, struct bytes *elements, size_t capacity, size_t *count)
{
    bool in_string = false;
    int64_t depth = 0;

    *count = 0;
    text = json_trim(text);
    if (text.size < 2 || text.data[0] != '[' || text.data[text.size - 1] != ']')
        return false;
    text = without_spaces(bytes_of(text.data + 1, text.size - 2));
    for (size_t at = 0, start = 0; text.size > 0 && at <= text.size; at++) {
        uint8_t next = at < text.size ? text.data[at] : '\0';

        if (next >= 0x80 && !in_string)
            return false; /* an element parsed alone could begin with a byte order mark */
        if (at == text.size || (next == ',' && depth == 0 && !in_string)) {
            if (*count < capacity)
                elements[*count] = without_spaces(bytes_of(text.data + start, at - start));
            ++*count;
            start = at + 1;
        } else if (in_string) {
            at += next == '\\' && at + 1 < text.size;
            in_string = next != '"';
        } else {
            in_string = next == '"';
            depth += (next == '{' || next == '[') - (next == '}' || next == ']');
        }
    }
    return true;
}

void json_free(struct json *root)
{
    json_object_put(inner(root));
}

enum json_kind json_kind(const struct json *value)
{
    switch (json_object_get_type(inner(value))) {
    case json_type_null:
        return JSON_NULL;
    case json_type_boolean:
        return JSON_BOOLEAN;
    case json_type_double:
    case json_type_int:
        return JSON_NUMBER;
    case json_type_string:
        return JSON_STRING;
    case json_type_array:
        return JSON_ARRAY;
    case json_type_object:
        return JSON_OBJECT;
    }
    UNREACHABLE();
}

const struct json *json_get(const struct json *object, const char *key)
{
    json_object *value = NULL;

    json_object_object_get_ex(inner(object), key, &value);
    return outer(value);
}

size_t json_count(const struct json *array)
{
    return json_kind(array) == JSON_ARRAY ? json_object_array_length(inner(array)) : 0;
}

const struct json *json_at(const struct json *array, size_t index)
{
    return index < json_count(array) ? outer(json_object_array_get_idx(inner(array), index)) : NULL;
}

static struct json_member member_at(const struct lh_entry *entry)
{
    if (entry == NULL)
        return (struct json_member){0};
    return (struct json_member){lh_entry_k(entry), outer(lh_entry_v(entry)), entry};
}

struct json_member json_first(const struct json *object)
{
    struct lh_table *table = json_object_get_object(inner(object));

    return member_at(table == NULL ? NULL : lh_table_head(table));
}

struct json_member json_next(struct json_member member)
{
    return member_at(lh_entry_next(member.place));
}

const char *json_text(const struct json *value)
{
    return json_kind(value) == JSON_STRING ? json_object_get_string(inner(value)) : NULL;
}

bool json_is_true(const struct json *value)
{
    return json_kind(value) == JSON_BOOLEAN && json_object_get_boolean(inner(value));
}

enum decimal_result json_decimal(const struct json *value, int scale, int64_t *scaled)
{
    /* json-c keeps the text of a number with a fraction or an exponent as its user data. */
    if (json_object_is_type(inner(value), json_type_double))
        return decimal_parse(json_object_get_userdata(inner(value)), scale, scaled);
    if (!json_object_is_type(inner(value), json_type_int))
        return DECIMAL_INVALID;

    /* An integer that is too large saturates silently. */
    int64_t integer = json_object_get_int64(inner(value));
    if (integer == INT64_MAX || integer == INT64_MIN)
        return DECIMAL_TOO_LARGE;
    for (int i = 0; i < scale; i++)
        if (__builtin_mul_overflow(integer, 10, &integer))
            return DECIMAL_TOO_LARGE;
    *scaled = integer;
    return DECIMAL_EXACT;
}

bool json_integer(const struct json *value, int64_t least, int64_t most, int64_t *integer)
{
    int64_t number;

    if (json_decimal(value, 0, &number) != DECIMAL_EXACT || number < least || number > most)
        return false;
    *integer = number;
    return true;
}

void json_print(struct buffer *out, const struct json *value)
{
    size_t size;
    const char *text = json_object_to_json_string_length(
        inner(value), JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE, &size);

    CHECK(text != NULL);
    buffer_add(out, text, size);
}
