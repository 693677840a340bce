/* The parser against a plain reading of RFC 8259, the splitter against the parser, the writer. */
#include "fuzz.h"

#include <ctype.h>

#include "base/json_write.h"

enum { ELEMENTS_MAX = 4096 }; /* more than the longest input can have */

/* The grammar, over text that ends with a NUL. Each takes its part off `*at`. */

static bool take(const char **at, const char *word)
{
    bool is_there = strncmp(*at, word, strlen(word)) == 0;

    *at += is_there ? strlen(word) : 0;
    return is_there;
}

static bool take_any(const char **at, const char *set, size_t most)
{
    size_t count = (size_t)lesser((int64_t)strspn(*at, set), (int64_t)most);

    *at += count;
    return count > 0;
}

static bool take_run(const char **at, const char *set)
{
    return take_any(at, set, INT32_MAX);
}

static bool take_string(const char **at)
{
    if (!take(at, "\""))
        return false;
    while (!take(at, "\"")) {
        if ((unsigned char)**at < ' ')
            return false;
        if (take(at, "\\u")) {
            for (int i = 0; i < 4; i++)
                if (!take_any(at, "0123456789abcdefABCDEF", 1))
                    return false;
        } else if (!take(at, "\\")) {
            ++*at;
        } else if (!take_any(at, "\"\\/bfnrt", 1)) {
            return false;
        }
    }
    return true;
}

static bool take_number(const char **at)
{
    static const char digits[] = "0123456789";

    take(at, "-");
    if ((!take(at, "0") && !take_run(at, digits)) || (take(at, ".") && !take_run(at, digits)))
        return false;
    if (!take_any(at, "eE", 1))
        return true;
    take_any(at, "+-", 1);
    return take_run(at, digits);
}

static bool take_value(const char **at);

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the input is long */
static bool take_members(const char **at, const char *end)
{
    take_run(at, " \t\r\n");
    if (take(at, end))
        return true;
    do {
        take_run(at, " \t\r\n");
        if (*end == '}' && (**at != '"' || !take_value(at) || !take(at, ":")))
            return false;
        if (!take_value(at))
            return false;
    } while (take(at, ","));
    return take(at, end);
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the input is long */
static bool take_value(const char **at)
{
    take_run(at, " \t\r\n");
    bool is_taken = take(at, "{")   ? take_members(at, "}")
                    : take(at, "[") ? take_members(at, "]")
                    : **at == '"'   ? take_string(at)
                    : isalpha((unsigned char)**at)
                        ? take(at, "true") || take(at, "false") || take(at, "null")
                        : take_number(at);
    take_run(at, " \t\r\n");
    return is_taken;
}

static bool is_json(struct bytes text)
{
    struct buffer copy = {0};

    buffer_add(&copy, text.data, text.size);
    const char *start = buffer_text(&copy), *at = start;
    take(&at, "\xEF\xBB\xBF");
    bool is_whole = take_value(&at) && at == start + text.size;
    buffer_clear(&copy);
    return is_whole && fuzz_is_utf8(text);
}

/* What the parser refuses although the grammar allows it. */
static bool is_own_limit(const struct error *error)
{
    return strstr(error->text, "same key twice") != NULL || strstr(error->text, "NUL") != NULL ||
           strstr(error->text, "too deep") != NULL;
}

static bool are_same(const struct json *a, const struct json *b)
{
    struct buffer first = {0}, second = {0};

    json_print(&first, a);
    json_print(&second, b);
    bool same = bytes_equal(buffer_bytes(&first), buffer_bytes(&second));
    buffer_clear(&second);
    buffer_clear(&first);
    return same;
}

/* `root` is the parser's tree, or NULL. */
static void check_split(struct bytes text, const struct json *root)
{
    struct bytes elements[ELEMENTS_MAX];
    struct error error;
    size_t count;
    bool is_sound = json_split(text, elements, ELEMENTS_MAX, &count);

    for (size_t i = 0; is_sound && i < count && i < ELEMENTS_MAX; i++) {
        struct json *element;

        is_sound = json_parse(elements[i], &element, &error);
        CHECK(root == NULL || (is_sound && are_same(element, json_at(root, i))));
        json_free(element);
    }
    if (json_kind(root) == JSON_ARRAY)
        CHECK(is_sound && count == json_count(root));
    else
        CHECK(!is_sound || (root == NULL && is_json(text)));
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than JSON_DEPTH_MAX */
static void rewrite(struct buffer *out, const char *key, const struct json *value)
{
    struct buffer text = {0};

    if (json_kind(value) == JSON_OBJECT) {
        json_open_object(out, key);
        for (struct json_member m = json_first(value); m.key != NULL; m = json_next(m))
            rewrite(out, m.key, m.value);
        json_close_object(out);
    } else if (json_kind(value) == JSON_ARRAY) {
        json_open_array(out, key);
        for (size_t i = 0; i < json_count(value); i++)
            rewrite(out, NULL, json_at(value, i));
        json_close_array(out);
    } else if (json_kind(value) == JSON_BOOLEAN) {
        json_put_boolean(out, key, json_is_true(value));
    } else if (json_kind(value) == JSON_NUMBER) {
        json_print(&text, value);
        json_put_raw(out, key, buffer_bytes(&text));
    } else {
        CHECK(value == NULL || fuzz_is_utf8(bytes_of_text(json_text(value))));
        json_put_text(out, key, json_text(value));
    }
    buffer_clear(&text);
}

static void check_writing(struct bytes input, const struct json *root)
{
    struct buffer out = {0};

    rewrite(&out, NULL, root);
    struct json *again = fuzz_parse(buffer_bytes(&out));
    CHECK(are_same(root, again));
    json_free(again);

    out.size = 0;
    json_put_string(&out, NULL, input);
    CHECK(is_json(buffer_bytes(&out)));
    if (fuzz_is_utf8(input) && memchr(input.data, '\0', input.size) == NULL) {
        again = fuzz_parse(buffer_bytes(&out));
        CHECK(bytes_equal(bytes_of_text(json_text(again)), input));
        json_free(again);
    }
    buffer_clear(&out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes text = bytes_of(data, size);
    struct json *root;
    struct error error;

    if (json_parse(text, &root, &error))
        CHECK(is_json(text));
    else
        CHECK(root == NULL && (!is_json(text) || is_own_limit(&error)));
    check_split(text, root);
    check_writing(text, root);
    json_free(root);
    return 0;
}
