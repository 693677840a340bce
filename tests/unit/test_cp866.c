#include "unit.h"

#include "fiscal/cp866.h"

static void assert_formed(const char *text, size_t limit, const char *formed, bool exact)
{
    struct buffer encoded = {0}, decoded = {0};

    assert_int_equal(cp866_encode_within(&encoded, text, limit), exact);
    cp866_decode(&decoded, buffer_bytes(&encoded));
    assert_string_equal(buffer_text(&decoded), formed);
    buffer_clear(&encoded);
    buffer_clear(&decoded);
}

static void encodes_russian_text(void **state)
{
    struct buffer out = {0};

    assert_true(cp866_encode(&out, "Чай Ёж №1 я°"));
    assert_string_equal(buffer_text(&out), "\x97\xA0\xA9 \xF0\xA6 \xFC"
                                           "1 \xEF\xF8");
    buffer_clear(&out);
}

static void keeps_every_printable_byte_through_a_round_trip(void **state)
{
    for (int byte = ' '; byte <= UINT8_MAX; byte++) {
        struct buffer text = {0}, back = {0};
        uint8_t one = (uint8_t)byte;

        cp866_decode(&text, bytes_of(&one, 1));
        assert_int_equal(cp866_encode(&back, buffer_text(&text)), byte != 0x7F);
        assert_int_equal(back.size, 1);
        assert_int_equal(back.data[0], byte != 0x7F ? byte : ' ');
        buffer_clear(&text);
        buffer_clear(&back);
    }
}

static void substitutes_readably(void **state)
{
    assert_formed("«Чай» — 5 ₽…", 99, "\"Чай\" - 5 руб....", false);
    assert_formed("2×½ м² Café Nestlé®", 99, "2x1/2 м2 Cafe Nestle(R)", false);
    assert_formed("a\tb\nc\u2009d\u200Be", 99, "a b c de", false);
    assert_formed("😀 ❤\uFE0F 茶", 99, "? ? ?", false);
    assert_formed("\xD0 \xFF\xD1", 99, "? ??", false);
}

static void joins_a_letter_and_its_combining_mark(void **state)
{
    assert_formed("Чаи\u0306 е\u0308ж", 99, "Чай ёж", true);
    assert_formed("\u0306за\u0301мок", 99, "замок", false);
}

static void shortens_substitutes_rather_than_the_text(void **state)
{
    assert_formed("«5₽»", 7, "\"5руб.\"", false);
    assert_formed("«5₽»", 6, "\"5?\"", false);
    assert_formed("12345", 3, "12345", true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(encodes_russian_text),
        cmocka_unit_test(keeps_every_printable_byte_through_a_round_trip),
        cmocka_unit_test(substitutes_readably),
        cmocka_unit_test(joins_a_letter_and_its_combining_mark),
        cmocka_unit_test(shortens_substitutes_rather_than_the_text),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
