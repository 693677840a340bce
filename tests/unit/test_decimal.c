#include "unit.h"

#include "base/decimal.h"

static void text_becomes_scaled_integers(void **state)
{
    static const struct {
        const char *text;
        int scale;
        enum decimal_result result;
        int64_t value;
    } cases[] = {
        {"0", 2, DECIMAL_EXACT, 0},
        {"-0.00", 2, DECIMAL_EXACT, 0},
        {"12.5", 2, DECIMAL_EXACT, 1250},
        {"12.500000", 2, DECIMAL_EXACT, 1250},
        {"-0.01", 2, DECIMAL_EXACT, -1},
        {"1.5e2", 2, DECIMAL_EXACT, 15000},
        {"1E-2", 2, DECIMAL_EXACT, 1},
        {"0e999999999999999999999", 2, DECIMAL_EXACT, 0},
        {"90071992547409.93", 2, DECIMAL_EXACT, 9007199254740993},
        {"92233720368547758.07", 2, DECIMAL_EXACT, INT64_MAX},
        {"0.30000000000000004", 2, DECIMAL_ROUNDED, 30},
        {"1.004999", 2, DECIMAL_ROUNDED, 100},
        {"1.005", 2, DECIMAL_ROUNDED, 101},
        {"-1.005", 2, DECIMAL_ROUNDED, -101},
        {"99.995", 2, DECIMAL_ROUNDED, 10000},
        {"5e-3", 2, DECIMAL_ROUNDED, 1},
        {"5e-4", 2, DECIMAL_ROUNDED, 0},
        {"1e-999999999999999999999", 2, DECIMAL_ROUNDED, 0},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t value = -7;

        assert_int_equal(decimal_parse(cases[i].text, cases[i].scale, &value), cases[i].result);
        assert_int_equal(value, cases[i].value);
    }
}

static void a_refusal_leaves_the_value_alone(void **state)
{
    static const char *const large[] = {"92233720368547758.08", "92233720368547758.075", "1e17",
                                        "-1e999999999999999999999"};
    static const char *const invalid[] = {"",   "-",  "+1",  ".5",  "1.",   "1,5", " 1",
                                          "1 ", "1e", "1e+", "--1", "0x10", "NaN", "1.2.3"};
    int64_t value = 7;

    for (size_t i = 0; i < COUNT_OF(large); i++)
        assert_int_equal(decimal_parse(large[i], 2, &value), DECIMAL_TOO_LARGE);
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        assert_int_equal(decimal_parse(invalid[i], 2, &value), DECIMAL_INVALID);
    assert_int_equal(value, 7);
}

static void integers_become_text(void **state)
{
    assert_string_equal(decimal_format(0, 0).text, "0");
    assert_string_equal(decimal_format(0, 2).text, "0.00");
    assert_string_equal(decimal_format(-5, 2).text, "-0.05");
    assert_string_equal(decimal_format(30000, 2).text, "300.00");
    assert_string_equal(decimal_format(INT64_MIN, 18).text, "-9.223372036854775808");
    assert_string_equal(decimal_format_short(1500000, 6).text, "1.5");
    assert_string_equal(decimal_format_short(10000, 2).text, "100");
    assert_string_equal(decimal_format_short(0, 6).text, "0");
}

static void any_value_survives_the_round_trip(void **state)
{
    uint64_t seed = 1;

    for (int i = 0; i < 20000; i++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        int64_t value = (int64_t)(seed >> (1 + i % 63)) * (i % 2 == 0 ? 1 : -1), back;
        int scale = i % 19;

        assert_int_equal(decimal_parse(decimal_format(value, scale).text, scale, &back),
                         DECIMAL_EXACT);
        assert_int_equal(back, value);
        assert_int_equal(decimal_parse(decimal_format_short(value, scale).text, scale, &back),
                         DECIMAL_EXACT);
        assert_int_equal(back, value);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_becomes_scaled_integers),
        cmocka_unit_test(a_refusal_leaves_the_value_alone),
        cmocka_unit_test(integers_become_text),
        cmocka_unit_test(any_value_survives_the_round_trip),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
