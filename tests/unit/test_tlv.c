#include "unit.h"

#include "fiscal/tlv.h"

#define BYTES(literal) bytes_of(literal, sizeof(literal) - 1)
#define VALUE(literal) ((struct tlv){1, BYTES(literal)})

static void writes_each_type_as_a_drive_holds_it(void **state)
{
    struct buffer out = {0};

    tlv_put_number(&out, 1054, 1);
    tlv_put_number(&out, 1020, 12345);
    tlv_put_number(&out, 1031, 0);
    tlv_put_quantity(&out, 1023, 2474000);
    tlv_put_quantity(&out, 1023, 300000000);
    tlv_put_u32(&out, 1012, 1798891200);
    assert_true(bytes_equal(buffer_bytes(&out), BYTES("\x1E\x04\x01\x00\x01"
                                                      "\xFC\x03\x02\x00\x39\x30"
                                                      "\x07\x04\x01\x00\x00"
                                                      "\xFF\x03\x03\x00\x03\xAA\x09"
                                                      "\xFF\x03\x03\x00\x00\x2C\x01"
                                                      "\xF4\x03\x04\x00\xC0\xE6\x38\x6B")));
    buffer_clear(&out);
}

static void reads_numbers_of_any_width(void **state)
{
    assert_int_equal(tlv_number(VALUE("")), 0);
    assert_int_equal(tlv_number(VALUE("\x39\x30\0\0\0\0\0\0\0\0\0")), 12345);
    assert_int_equal(tlv_number(VALUE("\xFE\xFF\xFF\xFF\xFF\xFF\xFF\x7F")), INT64_MAX - 1);
    assert_int_equal(tlv_number(VALUE("\0\0\0\0\0\0\0\x80")), INT64_MAX);
    assert_int_equal(tlv_number(VALUE("\0\0\0\0\0\0\0\0\x01")), INT64_MAX);
}

static void reads_a_quantity_only_if_millionths_hold_it(void **state)
{
    assert_int_equal(tlv_quantity(VALUE("\x03\xAA\x09")), 2474000);
    assert_int_equal(tlv_quantity(VALUE("\x08\x64")), 1);
    assert_int_equal(tlv_quantity(VALUE("\x08\x65")), -1);
    assert_int_equal(tlv_quantity(VALUE("")), -1);
    assert_int_equal(tlv_quantity(VALUE("\x00\xFF\xFF\xFF\xFF\xFF\xFF\xFF")), -1);
}

static void stops_at_an_element_that_is_cut_short(void **state)
{
    struct bytes whole = BYTES("\x01\x00\x01\x00\x07\x02\x00\x02\x00\x08\x09");

    for (size_t size = 0; size <= whole.size; size++) {
        assert_int_equal(tlv_has(bytes_of(whole.data, size), 1), size >= 5);
        assert_int_equal(tlv_has(bytes_of(whole.data, size), 2), size == whole.size);
    }
    assert_int_equal(tlv_find(whole, 3).value.size, 0);
}

static void closes_a_list_unless_it_is_too_long_or_empty(void **state)
{
    struct buffer out = {0};
    size_t outer = tlv_open(&out, 1059);

    assert_true(tlv_close_or_drop(&out, tlv_open(&out, 1223)));
    tlv_put_number(&out, 1199, 6);
    assert_true(tlv_close(&out, outer));
    assert_true(bytes_equal(buffer_bytes(&out), BYTES("\x23\x04\x05\x00\xAF\x04\x01\x00\x06")));

    outer = tlv_open(&out, 1059);
    while (out.size - outer <= UINT16_MAX)
        buffer_add_byte(&out, 0);
    assert_false(tlv_close(&out, outer));
    buffer_clear(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writes_each_type_as_a_drive_holds_it),
        cmocka_unit_test(reads_numbers_of_any_width),
        cmocka_unit_test(reads_a_quantity_only_if_millionths_hold_it),
        cmocka_unit_test(stops_at_an_element_that_is_cut_short),
        cmocka_unit_test(closes_a_list_unless_it_is_too_long_or_empty),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
