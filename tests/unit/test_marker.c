#include "unit.h"

#include "fiscal/marker.h"
#include "notation.h"

#define ITEM " 1059{1030='x'} "
#define OWN " 1084{1085='order' 1086='7'} "
#define AS_1084 "1084{1085='kvit' 1086='0123456789abcdef'}"
#define AS_1192 "1192='0123456789abcdef'"

static void goes_where_the_shop_leaves_room(void **state)
{
    static const struct uuid id = {{0x01, 0x23, 0x45, 0x67, 0x89, 0xAB, 0xCD, 0xEF, 0x55}};
    static const struct {
        const char *receipt, *added;
    } cases[] = {
        {"1054=1" ITEM, AS_1084},
        {"1054=2 1192='123'" ITEM, AS_1084},
        {"1054=1 1173=0" ITEM, AS_1084},
        {"1054=1" ITEM OWN, AS_1192},
        {"1054=3" ITEM OWN, AS_1192},
        {"1054=1 1192='mine'" ITEM OWN, ""},
        {"1054=2" ITEM OWN, ""},
        {"1054=4" ITEM OWN, ""},
        {"1054=1 1173=0" ITEM OWN, ""},
        {"1054=1 1173=0", ""},
        {"1054=1" ITEM " 1084{1085='kvit' 1086='mine'}", AS_1192},
    };
    struct arena arena = {0};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct bytes receipt = notation_read(&arena, cases[i].receipt);
        const char *whole = arena_format(&arena, "%s %s", cases[i].receipt, cases[i].added);
        bool has_place = cases[i].added[0] != '\0';
        struct buffer out = {0};

        assert_int_equal(marker_apply(&out, receipt, id), has_place);
        assert_true(bytes_equal(buffer_bytes(&out), notation_read(&arena, whole)));
        assert_int_equal(marker_size(receipt), out.size - receipt.size);
        assert_string_equal(marker_find(buffer_bytes(&out)).text,
                            has_place ? "0123456789abcdef" : "");
        buffer_clear(&out);
    }
    arena_clear(&arena);
}

static void is_not_found_in_other_text(void **state)
{
    static const char *const cases[] = {
        "1084{1085='shop' 1086='0123456789abcdef'}",
        "1084{1085='kvit' 1086='0123456789abcde'}",
        "1084{1085='kvit' 1086='0123456789abcdef0'}",
        "1192='0123456789abcdeg'",
        "1192='3449555941'",
        "",
    };
    struct arena arena = {0};

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(marker_find(notation_read(&arena, cases[i])).text, "");
    arena_clear(&arena);
}

static void is_found_behind_another_user_attribute(void **state)
{
    struct arena arena = {0};

    assert_string_equal(marker_find(notation_read(&arena, OWN " " AS_1084)).text,
                        "0123456789abcdef");
    arena_clear(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(goes_where_the_shop_leaves_room),
        cmocka_unit_test(is_not_found_in_other_text),
        cmocka_unit_test(is_found_behind_another_user_attribute),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
