#include "unit.h"

#include "fiscal/party.h"
#include "fiscal/receipt.h"
#include "fiscal/vat.h"
#include "notation.h"

static void needs_the_formats_that_have_all_its_tags(void **state)
{
    static const struct {
        const char *receipt;
        unsigned formats;
    } cases[] = {
        {"1059{1197='кг' 1212=26 2108=11} 1256{1227='x' 1228='1'}", FORMAT_ANY},
        {"1059{1212=1} 1059{1212=33}", FORMAT_12},
        {"1059{2000=x01}", FORMAT_12},
        {"1059{1212=1} 1256{1244='643'}", FORMAT_12},
        {"1059{1162=x01}", FORMAT_105},
        {"1057=64 1059{1212=1}", FORMAT_105},
        {"1173=0", FORMAT_105},
        {"1173=0 1059{1212=1}", FORMAT_12},
        {"1059{1162=x01} 1270{1271=0}", 0},
    };
    struct arena arena = {0};

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(receipt_formats(notation_read(&arena, cases[i].receipt)),
                         cases[i].formats);
    arena_clear(&arena);
}

static void matches_only_the_same_content(void **state)
{
    static const struct {
        const char *receipt, *archived;
        bool matches;
    } cases[] = {
        {"1020=300 1054=1", "1040=7 1054=1 1031=0 1020=x2c010000", true},
        {"1020=300 1054=1", "1054=2 1020=300", false},
        {"1020=0", "1054=1", false},
        {"1008='a@b'", "1054=1", false},
        {"1059{1023=~2.5}", "1059{1023=x03c409}", true},
        {"1059{1023=~2.5}", "1059{1023=~2.4}", false},
        {"1059{1030='a'} 1059{1030='b'}", "1059{1030='a'} 1020=1 1059{1030='b'}", true},
        {"1059{1030='a'} 1059{1030='b'}", "1059{1030='b'} 1059{1030='a'}", false},
        {"1059{1030='a'}", "1059{1030='a'} 1059{1030='a'}", false},
        {"1059{1030='a'}", "1059{1030='a'} 1173=0", false},
        {"1256{1228='1234567894'}", "1256{1228='1234567894  '}", true},
        {"1256{1228='1234567894'}", "1228='1234567894  '", true},
        {"1256{1228='1234567894'}", "1228='5544332219  '", false},
        {"1224{1171='+1' 1171='+2'}", "1171='+1' 1171='+2'", true},
        {"1224{1171='+1' 1171='+2'}", "1171='+1'", false},
        {"1059{1197='кг' 2108=11}", "1059{2108=11}", true},
        {"1059{1197='кг' 2108=11}", "1059{1197='кг'}", true},
        {"1059{1197='кг' 2108=11}", "1059{2108=10}", false},
        {"1059{1199=1 1200=17} 1102=17", "1059{1199=1} 1102=16", true},
        {"1059{1199=1}", "1059{1199=11}", false},
        {"1059{1030='a' 2000=x01 2003=1} 60001=1", "1059{1030='a' 1163{1305='c'}}", true},
        {"1173=0 1102=17", "1173=0 1102=17 1103=0", true},
        {"1173=0 1009='a' 1117='b' 1187='c'", "1173=0 1009='x' 1187='y'", true},
        {"1187='c'", "1187='y'", false},
        {"1173=0 1102=17", "1173=0 1103=17", false},
    };
    struct arena arena = {0};

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (receipt_matches(notation_read(&arena, cases[i].receipt),
                            notation_read(&arena, cases[i].archived)) != cases[i].matches)
            fail_msg("%s against %s", cases[i].receipt, cases[i].archived);
    arena_clear(&arena);
}

static void rounds_vat_to_the_nearest_kopeck_halves_up(void **state)
{
    assert_int_equal(vat_within(VAT_20, 50175), 8363); /* 8362.5 */
    assert_int_equal(vat_within(VAT_120, 2), 0);
    assert_int_equal(vat_within(VAT_22, 12200), 2200);
    assert_int_equal(vat_within(VAT_0, 12200), 0);
    assert_int_equal(vat_recorded(VAT_NONE, 12200), 12200);
}

static void finds_any_one_wrong_digit_in_an_inn_of_twelve(void **state)
{
    assert_true(party_is_inn("1234567894"));
    assert_false(party_is_inn("1234567895"));
    assert_false(party_is_inn("12345678940"));
    assert_false(party_is_inn("1234567894 "));
    for (size_t place = 0; place < 12; place++) {
        char inn[] = "123456789047", right = inn[place];

        for (inn[place] = '0'; inn[place] <= '9'; inn[place]++)
            assert_int_equal(party_is_inn(inn), inn[place] == right);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(needs_the_formats_that_have_all_its_tags),
        cmocka_unit_test(matches_only_the_same_content),
        cmocka_unit_test(rounds_vat_to_the_nearest_kopeck_halves_up),
        cmocka_unit_test(finds_any_one_wrong_digit_in_an_inn_of_twelve),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
