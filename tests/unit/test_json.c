#include "unit.h"

#include <stdlib.h>

#include "base/json_read.h"
#include "base/json_write.h"

static struct json *parse(const char *quoted)
{
    char *text = requote(quoted);
    struct json *root;
    struct error error;

    if (!json_parse(bytes_of_text(text), &root, &error))
        fail_msg("%s: %s", text, error.text);
    free(text);
    return root;
}

static void assert_refused(struct bytes text, const char *reason)
{
    struct json *root;
    struct error error;

    if (json_parse(text, &root, &error))
        fail_msg("accepted %.*s", (int)text.size, text.data);
    assert_null(root);
    if (strstr(error.text, reason) == NULL)
        fail_msg("%.*s: \"%s\" lacks \"%s\"", (int)text.size, text.data, error.text, reason);
}

static void values_are_read(void **state)
{
    struct json *root = parse("\xEF\xBB\xBF {'a:b': ['Чай \\u0451\\ud83d\\ude00', true, null],\r\n"
                              " 'n': 1.0, 'slash': '\\\\u0000'} \n");
    const struct json *list = json_get(root, "a:b");
    int64_t number;

    assert_int_equal(json_count(list), 3);
    assert_string_equal(json_text(json_at(list, 0)), "Чай ё😀");
    assert_true(json_is_true(json_at(list, 1)));
    assert_int_equal(json_kind(json_at(list, 2)), JSON_NULL);
    assert_string_equal(json_text(json_get(root, "slash")), "\\u0000");
    assert_true(json_integer(json_get(root, "n"), 1, 1, &number));
    assert_false(json_integer(json_get(root, "n"), 2, 3, &number));
    assert_string_equal(json_first(root).key, "a:b");
    assert_string_equal(json_next(json_first(root)).key, "n");
    json_free(root);
}

static void look_ups_take_anything(void **state)
{
    struct json *root = parse("{'text': 'a', 'list': [1]}");
    int64_t number;

    assert_null(json_get(json_get(json_get(root, "none"), "a"), "b"));
    assert_null(json_get(json_get(root, "list"), "a"));
    assert_null(json_at(root, 0));
    assert_null(json_at(json_get(root, "list"), 1));
    assert_null(json_text(json_get(root, "list")));
    assert_null(json_first(json_get(root, "text")).key);
    assert_null(json_first(NULL).key);
    assert_false(json_is_true(json_get(root, "text")));
    assert_int_equal(json_decimal(json_get(root, "text"), 0, &number), DECIMAL_INVALID);
    json_free(root);
}

static void numbers_keep_their_digits(void **state)
{
    struct json *root =
        parse("[90071992547409.93, 1e2, 99999999999999999999, -99999999999999999999, 1e400]");
    int64_t kopecks;

    assert_int_equal(json_decimal(json_at(root, 0), 2, &kopecks), DECIMAL_EXACT);
    assert_int_equal(kopecks, 9007199254740993);
    assert_int_equal(json_decimal(json_at(root, 1), 2, &kopecks), DECIMAL_EXACT);
    assert_int_equal(kopecks, 10000);
    for (size_t i = 2; i < 5; i++)
        assert_int_equal(json_decimal(json_at(root, i), 0, &kopecks), DECIMAL_TOO_LARGE);
    json_free(root);
}

static void what_json_c_lets_through_is_refused(void **state)
{
    static const char *const cases[][2] = {
        {"[NaN]", "line 1"},
        {"[Infinity]", "line 1"},
        {"[-Infinity]", "line 1"},
        {"[01.5]", "line 1"},
        {"[1.]", "line 1"},
        {"[TRUE]", "line 1"},
        {"{'a': 1}", "line 1"},
        {"[\"a\\u0000b\"]", "NUL"},
        {"[\"\xC0\xAF\"]", "UTF-8"},
        {"[\"\xD7\xE0\xE9\"]", "UTF-8"},
        {"[\"a\tb\"]", "line 1"},
        {"{\"a\": 1, \"a\": 2}", "twice, the second time at line 1, byte 10"},
        {"{\"a\": {\"b\": \"}:\\\"\"}, \"b\": [{\"a\": 1}],\n \"a\": 2}", "at line 2, byte 2"},
        {"[{\"a\": {\"b\": 1, \"\\u0062\": 1}}]", "twice, the second time at line 1, byte 17"},
        {"", "empty"},
        {" ", "line 1"},
        {"{} {}", "line 1"},
        {"[1,]", "line 1"},
        {"[1] /* a */", "line 1"},
        {"{\n\"a\":\n}", "line 3"},
        {"{\"a\": \"b", "line 1"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(bytes_of_text(cases[i][0]), cases[i][1]);
    assert_refused(bytes_of("{}\0{}", 5), "line 1");
}

static void nesting_is_limited(void **state)
{
    enum { HOSTILE_DEPTH = 200000 };
    static char text[2 * HOSTILE_DEPTH];
    const char *middle = text + HOSTILE_DEPTH;
    struct json *root;
    struct error error;

    memset(text, '[', HOSTILE_DEPTH);
    memset(text + HOSTILE_DEPTH, ']', HOSTILE_DEPTH);
    assert_refused(bytes_of(text, sizeof text), "20,000 objects and arrays");
    assert_false(json_parse_trusted(bytes_of(text, sizeof text), &root, &error));
    assert_non_null(strstr(error.text, "too deep"));
    assert_refused(bytes_of(middle - JSON_DEPTH_MAX - 1, 2 * JSON_DEPTH_MAX + 2), "too deep");
    assert_true(json_parse(bytes_of(middle - JSON_DEPTH_MAX, 2 * JSON_DEPTH_MAX), &root, &error));
    json_free(root);
}

static void containers_are_limited_unless_trusted(void **state)
{
    struct buffer text = {0};
    struct json *root;
    struct error error;

    json_open_array(&text, NULL);
    for (int i = 1; i < JSON_CONTAINERS_MAX; i++)
        json_put_raw(&text, NULL, bytes_of_text("[]"));
    json_close_array(&text);
    json_free(parse(buffer_text(&text)));
    text.size--;
    buffer_add_text(&text, ",{}]");
    assert_refused(buffer_bytes(&text), "20,000 objects and arrays");
    assert_true(json_parse_trusted(buffer_bytes(&text), &root, &error));
    assert_int_equal(json_count(root), JSON_CONTAINERS_MAX);
    json_free(root);
    buffer_clear(&text);
}

static void an_array_is_split_at_its_own_commas(void **state)
{
    static const char *const expected[] = {"{\"a\": [1, 2]}", "\"],\\\",\\\\\"", "3", ""};
    struct bytes text = bytes_of_text(" [ {\"a\": [1, 2]} ,\"],\\\",\\\\\",\n3, ] ");
    struct bytes elements[COUNT_OF(expected)];
    size_t count;

    assert_true(json_split(text, NULL, 0, &count));
    assert_int_equal(count, COUNT_OF(expected));
    assert_true(json_split(text, elements, count, &count));
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_true(bytes_equal(elements[i], bytes_of_text(expected[i])));
    assert_true(json_split(bytes_of_text("[ ]"), NULL, 0, &count));
    assert_int_equal(count, 0);
    assert_false(json_split(bytes_of_text("[1"), NULL, 0, &count));
    assert_false(json_split(bytes_of_text("{}"), NULL, 0, &count));
}

static void printing_keeps_digits_and_text(void **state)
{
    struct json *root = parse("{ 'sum': 300.10, 'url': 'https://a/б' }");
    struct buffer out = {0};

    json_print(&out, root);
    assert_string_equal(buffer_text(&out), "{\"sum\":300.10,\"url\":\"https://a/б\"}");
    buffer_clear(&out);
    json_free(root);
}

static void writing_places_commas_and_escapes(void **state)
{
    struct buffer out = {0};
    char *expected = requote("{'a\\'':['[','\\\\\\u000a\\ufffdя',null,{}],'n':-0.05,'t':true}\n1");

    json_open_object(&out, NULL);
    json_put_optional(&out, "absent", "");
    json_open_array(&out, "a\"");
    json_put_text(&out, NULL, "[");
    json_put_text(&out, NULL, "\\\n\xFFя");
    json_put_text(&out, NULL, NULL);
    json_open_object(&out, NULL);
    json_close_object(&out);
    json_close_array(&out);
    json_put_decimal(&out, "n", -5, 2);
    json_put_boolean(&out, "t", true);
    json_close_object(&out);
    buffer_add_byte(&out, '\n');
    json_put_integer(&out, NULL, 1);
    assert_string_equal(buffer_text(&out), expected);
    buffer_clear(&out);
    free(expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_read),
        cmocka_unit_test(look_ups_take_anything),
        cmocka_unit_test(numbers_keep_their_digits),
        cmocka_unit_test(what_json_c_lets_through_is_refused),
        cmocka_unit_test(nesting_is_limited),
        cmocka_unit_test(containers_are_limited_unless_trusted),
        cmocka_unit_test(an_array_is_split_at_its_own_commas),
        cmocka_unit_test(printing_keeps_digits_and_text),
        cmocka_unit_test(writing_places_commas_and_escapes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
