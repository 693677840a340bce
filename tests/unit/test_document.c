#include "unit.h"

#include "fiscal/document.h"

static const char qr[] = "t=20270102T1200&s=123.45&fn=9999078900000001&i=42&fp=3449555941&n=2";

static void reads_and_writes_a_qr_string(void **state)
{
    struct attributes attributes = {.shift = 7};

    assert_true(document_read_qr(qr, &attributes));
    assert_int_equal(attributes.time.seconds, 1798891200);
    assert_int_equal(attributes.total_kopecks, 12345);
    assert_string_equal(attributes.serial, "9999078900000001");
    assert_int_equal(attributes.number, 42);
    assert_int_equal(attributes.sign, 3449555941);
    assert_int_equal(attributes.operation, OPERATION_SELL_REFUND);
    assert_int_equal(attributes.shift, 7);
    assert_string_equal(document_qr(&attributes).text, qr);
}

static void takes_seconds_any_order_and_further_keys(void **state)
{
    struct attributes attributes = {0};

    assert_true(document_read_qr(
        "n=1&fp=0000000007&i=1&x=y&fn=9999078900000001&s=5&t=20270102T120033", &attributes));
    assert_int_equal(attributes.time.seconds, 1798891233);
    assert_int_equal(attributes.total_kopecks, 500);
    assert_int_equal(attributes.sign, 7);

    assert_true(document_read_qr(qr, &attributes));
    assert_int_equal(attributes.time.seconds, 1798891233);
}

static void changes_nothing_for_anything_else(void **state)
{
    static const char *const cases[] = {
        NULL,
        "",
        "t=20270102T1200&s=1.00&fn=9999078900000001&i=42&fp=1",
        "t=02270102T1200&s=1.00&fn=9999078900000001&i=42&fp=1&n=1",
        "t=20270230T1200&s=1.00&fn=9999078900000001&i=42&fp=1&n=1",
        "t=20270102T1200&s=1.001&fn=9999078900000001&i=42&fp=1&n=1",
        "t=20270102T1200&s=-1&fn=9999078900000001&i=42&fp=1&n=1",
        "t=20270102T1200&s=1.00&fn=99990789000000012&i=42&fp=1&n=1",
        "t=20270102T1200&s=1.00&fn=9999078900000001&i=42&fp=4294967296&n=1",
        "t=20270102T1200&s=1.00&fn=9999078900000001&i=42&fp=1&n=5",
        "t=20270102T1200&s=1.00&fn=9999078900000001&i=42&i=43&fp=1&n=1",
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct attributes attributes = {.number = 9};

        assert_false(document_read_qr(cases[i], &attributes));
        assert_int_equal(attributes.number, 9);
        assert_int_equal(attributes.time.seconds, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_and_writes_a_qr_string),
        cmocka_unit_test(takes_seconds_any_order_and_further_keys),
        cmocka_unit_test(changes_nothing_for_anything_else),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
