#include "unit.h"

#include "base/text.h"

static void fields_are_cut_between_characters(void **state)
{
    char field[6];

    TEXT_COPY(field, "abcde");
    assert_string_equal(field, "abcde");
    TEXT_COPY(field, "Чайник");
    assert_string_equal(field, "Ча");
    TEXT_COPY(field, "aЧайник");
    assert_string_equal(field, "aЧа");
    TEXT_FORMAT(field, "%d%s", 12, "😀");
    assert_string_equal(field, "12");
    TEXT_COPY(field, NULL);
    assert_string_equal(field, "");
}

static void characters_are_decoded(void **state)
{
    static const int32_t expected[] = {'a', 0x44F, 0x20BD, 0x1F600};
    struct bytes rest = bytes_of_text("aя₽😀");

    assert_int_equal(text_length((const char *)rest.data), COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_int_equal(text_take_character(&rest), expected[i]);
    assert_int_equal(rest.size, 0);
}

static void ill_formed_text_costs_one_byte(void **state)
{
    static const char *const cases[] = {
        "\x80\x80", "\xC0\xAF",     "\xE0\x80\xAF",     "\xF0\x80\x80\xAF", "\xD1",
        "\xD1z",    "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xF8\x88\x80\x80", "\xE2\x82"};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct bytes rest = bytes_of_text(cases[i]);

        assert_int_equal(text_take_character(&rest), -1);
        assert_int_equal(rest.size, strlen(cases[i]) - 1);
    }
}

static void printable_text_cannot_steer_a_terminal(void **state)
{
    struct buffer out = {0};

    text_add_printable(&out, "я\n\x1B[2J\x7F\xC2\x9B\xFF");
    assert_string_equal(buffer_text(&out), "я\\x0a\\x1b[2J\\x7f\\x9b\\xff");
    buffer_clear(&out);
}

static void integers_are_plain_digits(void **state)
{
    static const char *const refused[] = {"",    "-",   "+1",  " 1", "1 ",
                                          "80x", "0x1", "1.0", "11", "-11"};
    int64_t value = 0;

    assert_true(text_to_integer("010", -10, 10, &value));
    assert_int_equal(value, 10);
    assert_true(text_to_integer("-10", -10, 10, &value));
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(text_to_integer(refused[i], -10, 10, &value));
    assert_false(text_to_integer("9223372036854775808", 0, INT64_MAX, &value));
    assert_int_equal(value, -10);
}

static void null_equals_only_null(void **state)
{
    assert_true(text_equal(NULL, NULL));
    assert_false(text_equal(NULL, ""));
    assert_false(text_equal("", NULL));
    assert_false(text_equal("a", "ab"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_are_cut_between_characters),
        cmocka_unit_test(characters_are_decoded),
        cmocka_unit_test(ill_formed_text_costs_one_byte),
        cmocka_unit_test(printable_text_cannot_steer_a_terminal),
        cmocka_unit_test(integers_are_plain_digits),
        cmocka_unit_test(null_equals_only_null),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
