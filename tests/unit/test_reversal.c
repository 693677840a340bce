/* The document that takes a duplicate back, and its way through the driver and a register. */
#include "unit.h"

#include "../fuzz/register.h"
#include "base/json_write.h"
#include "drivers/atol/atol_document.h"
#include "drivers/atol/atol_receipt.h"
#include "fiscal/marker.h"
#include "fiscal/reversal.h"
#include "notation.h"
#include "specimen.h"

#define GOODS "1030='Чай' 1079=15000 1023=~1 1043=15000 1199=11 1200=2705 1214=4 1212=1 2108=0 "
#define BODY(item) "1008='a@b.ru' 1059{" GOODS item "} 1081=15000 1020=15000 "
#define MARKED(status) BODY("2000='0104601234567893215abc' 2003=" #status " 2102=0")
#define OLD_MARKER "1084{1085='kvit' 1086='0123456789abcdef'} "
#define SIGN "1192='4000000007'"
#define ON_ITS_DAY "1173=0 1174{1178=@1798761600} "

/* Signed in the last second of 2027-01-01. */
static const struct attributes signed_twice = {
    SPECIMEN_SERIAL, 7, 4000000007, .time = {1798847999, 3 * 3600, true}, .total_kopecks = -1};

static const struct sample {
    enum format format;
    const char *receipt, *reversal;
} samples[] = {
    {FORMAT_105, "1054=1 " BODY("") OLD_MARKER, "1054=2 " BODY("") SIGN},
    {FORMAT_105, "1054=2 " BODY("") "1192='123'", "1054=1 " BODY("") SIGN},
    {FORMAT_105, "1054=3 " BODY("1162=x444d01"), "1054=4 " BODY("1162=x444d01") SIGN},
    {FORMAT_105, "1054=4 " BODY(""), "1054=3 " BODY("") SIGN},
    {FORMAT_12, "1054=1 " BODY("") OLD_MARKER, "1054=2 " ON_ITS_DAY BODY("") SIGN},
    {FORMAT_12, "1054=2 " BODY(""), "1054=1 " ON_ITS_DAY BODY("") SIGN},
    {FORMAT_12, "1054=3 " BODY(""), "1054=4 " ON_ITS_DAY BODY("") SIGN},
    {FORMAT_12, "1054=4 " BODY(""), "1054=3 " ON_ITS_DAY BODY("") SIGN},

    /* The shop's own attribute, which had pushed the marker into 1192. */
    {FORMAT_12, "1054=1 " BODY("") "1084{1085='order' 1086='17'} 1192='0123456789abcdef'",
     "1054=2 " ON_ITS_DAY BODY("") SIGN},

    /* A correction keeps its day, and loses the tax office's order. */
    {FORMAT_12, "1054=1 1173=1 1174{1178=@1790035200 1179='17'} " BODY("") "1192='123'",
     "1054=2 1173=0 1174{1178=@1790035200} " BODY("") SIGN},

    {FORMAT_12, "1054=1 " MARKED(1), "1054=2 " ON_ITS_DAY MARKED(3) SIGN},
    {FORMAT_12, "1054=1 " MARKED(2), "1054=2 " ON_ITS_DAY MARKED(4) SIGN},
    {FORMAT_12, "1054=2 " MARKED(3), "1054=1 " ON_ITS_DAY MARKED(1) SIGN},
    {FORMAT_12, "1054=2 " MARKED(4), "1054=1 " ON_ITS_DAY MARKED(2) SIGN},
    {FORMAT_12, "1054=1 " MARKED(5), "1054=2 " ON_ITS_DAY MARKED(3) SIGN},
    {FORMAT_12, "1054=1 " MARKED(6), "1054=2 " ON_ITS_DAY MARKED(4) SIGN},
    {FORMAT_12, "1054=3 " MARKED(255), "1054=4 " ON_ITS_DAY MARKED(255) SIGN},
};

static struct bytes build(struct arena *arena, const struct sample *sample)
{
    struct buffer out = {0};
    struct reversal reversal;
    struct error error;

    if (!reversal_build(&out, notation_read(arena, sample->receipt), &signed_twice, sample->format,
                        &reversal, &error))
        fail_msg("%s: %s", sample->receipt, error.text);

    struct bytes tags = arena_copy(arena, buffer_bytes(&out));
    buffer_clear(&out);
    assert_int_equal(reversal.operation, receipt_operation(tags));
    assert_int_equal(reversal.is_correction, receipt_is_correction(tags));
    assert_int_equal(reversal.formats, sample->format);
    return tags;
}

static void a_reversal_mirrors_its_duplicate(void **state)
{
    struct arena arena = {0};

    for (const struct sample *sample = samples; sample < samples + COUNT_OF(samples); sample++)
        if (!bytes_equal(build(&arena, sample), notation_read(&arena, sample->reversal)))
            fail_msg("%s is not reversed by %s", sample->receipt, sample->reversal);
    arena_clear(&arena);
}

static struct json *parse(const struct buffer *text)
{
    struct json *json;
    struct error error;

    assert_true(json_parse(buffer_bytes(text), &json, &error));
    return json;
}

static void a_register_forms_it_with_its_own_marker(void **state)
{
    for (const struct sample *sample = samples; sample < samples + COUNT_OF(samples); sample++) {
        struct buffer marked = {0}, job = {0}, reply = {0}, archived = {0};
        struct arena arena = {0};
        struct document document;
        struct fault fault;

        assert_true(marker_apply(&marked, build(&arena, sample), specimen_id(0xAB)));
        struct bytes tags = buffer_bytes(&marked);
        json_open_array(&job, NULL);
        assert_true(atol_receipt_put(&job, tags, sample->format, &fault));
        json_close_array(&job);

        struct json *tasks = parse(&job);
        register_form(&reply, tasks, sample->format, receipt_operation(tags),
                      receipt_is_correction(tags));
        struct json *result = parse(&reply);
        assert_true(atol_document_read(result, REGISTER_NUMBER, &document, &archived, &fault));
        assert_true(receipt_matches(tags, document.tags));
        assert_string_equal(marker_find(document.tags).text, "abababababababab");

        json_free(result);
        json_free(tasks);
        buffer_clear(&archived);
        buffer_clear(&reply);
        buffer_clear(&job);
        buffer_clear(&marked);
        arena_clear(&arena);
    }
}

static void expect_refusal(const char *receipt, const struct attributes *duplicate,
                           enum format format, const char *reason)
{
    struct arena arena = {0};
    struct buffer out = {0};
    struct reversal reversal;
    struct error error;

    assert_false(
        reversal_build(&out, notation_read(&arena, receipt), duplicate, format, &reversal, &error));
    assert_int_equal(out.size, 0);
    if (strstr(error.text, reason) == NULL)
        fail_msg("\"%s\" does not say \"%s\"", error.text, reason);
    arena_clear(&arena);
}

static void what_has_no_lawful_mirror_is_refused(void **state)
{
    const char *totals_only = "1054=1 " ON_ITS_DAY "1081=100 1020=100 1105=100";

    expect_refusal(totals_only, &signed_twice, FORMAT_105, "without items");
    expect_refusal(totals_only, &signed_twice, FORMAT_12, "without items");
    expect_refusal("1054=1 " ON_ITS_DAY BODY(""), &signed_twice, FORMAT_105, "only a drive of");
    expect_refusal("1054=1 " MARKED(1), &signed_twice, FORMAT_105, "format 1.05 lacks");
    expect_refusal("1054=1 " BODY("1162=x444d"), &signed_twice, FORMAT_12, "format 1.2 lacks");
    expect_refusal("", &signed_twice, FORMAT_12, "no longer stored");
}

static void a_document_that_differs_from_the_receipt_is_refused(void **state)
{
    struct attributes other = signed_twice;

    other.total_kopecks = 14999;
    expect_refusal("1054=1 " BODY(""), &other, FORMAT_12, "149.99 and the receipt's is 150.00");
    other.operation = OPERATION_BUY;
    expect_refusal("1054=1 " BODY(""), &other, FORMAT_12, "buy and the receipt's is sell");
    other.sign = 0;
    expect_refusal("1054=1 " BODY(""), &other, FORMAT_12, "fiscal sign");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reversal_mirrors_its_duplicate),
        cmocka_unit_test(a_register_forms_it_with_its_own_marker),
        cmocka_unit_test(what_has_no_lawful_mirror_is_refused),
        cmocka_unit_test(a_document_that_differs_from_the_receipt_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
