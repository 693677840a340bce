/* The shapes in which the service gives a document from the archive. */
#include "unit.h"

#include <stdlib.h>

#include "drivers/atol/atol_document.h"
#include "fiscal/marker.h"

#define QR "'qr':'t=20260305T1431&s=150.00&fn=9999078900001234&i=42&fp=1234567890&n=1'"
#define MARKER "{'1085':'kvit','1086':'0123456789abcdef'}"

static struct {
    struct document document;
    struct marker marker;
} found;

static void read_42(const char *type, const char *members, bool is_readable)
{
    struct buffer tags = {0};
    struct json *result;
    struct fault fault;
    struct error error;
    char text[1024];

    TEXT_FORMAT(text, "{'documentTLV':{'fiscalDocumentType':'%s',%s}}", type, members);
    char *json = requote(text);
    assert_true(json_parse(bytes_of_text(json), &result, &error));
    assert_int_equal(atol_document_read(result, 42, &found.document, &tags, &fault), is_readable);
    found.marker = marker_find(found.document.tags);
    buffer_clear(&tags);
    json_free(result);
    free(json);
}

static void a_document_is_read_in_each_of_its_shapes(void **state)
{
    const struct attributes *told = &found.document.attributes;

    read_42("receipt", "'short':false,'1040':42,'1054':1,'1020':150.00,'1084':" MARKER "," QR,
            true);
    assert_string_equal(found.marker.text, "0123456789abcdef");
    assert_non_null(strstr(QR, document_qr(told).text));
    assert_true(told->shift == 0 && told->number_in_shift == 0 && !told->time.has_offset);

    read_42("bso", "'1084':[" MARKER "],'1077':'310400000001','1038':'7','1042':3," QR, true);
    assert_string_equal(found.marker.text, "0123456789abcdef");
    assert_true(told->sign == 1234567890 && told->shift == 7 && told->number_in_shift == 3);

    read_42("receiptCorrection", "'1192':'0123456789abcdef','1084':[]," QR, true);
    assert_string_equal(found.marker.text, "0123456789abcdef");
    assert_int_equal(found.document.kind, DOCUMENT_CORRECTION);

    read_42("receipt", "'1077':'3104499602D2','1012':'2026-03-05T14:31:00','1054':2,'1020':0",
            true);
    assert_true(told->sign == 1234567890 && told->serial[0] == '\0' && told->total_kopecks == 0);

    read_42("closeShift", "'qr':''", true);
    assert_true(found.document.kind == DOCUMENT_REPORT && told->number == 42);
    read_42("closeArchive", "'1040':'42'", true);
    assert_int_equal(found.document.kind, DOCUMENT_OTHER);
}

static void a_short_record_tells_only_what_it_knows(void **state)
{
    const struct attributes *told = &found.document.attributes;

    read_42("receipt", "'short':true," QR, true);
    assert_true(found.document.is_short && told->total_kopecks == 15000);

    read_42("receipt", "'short':true", true);
    assert_true(told->total_kopecks == -1 && told->operation == OPERATION_UNKNOWN);

    read_42("receipt",
            "'short':true,'1077':'499602D2','1020':15000,"
            "'qr':'t=20260305T1431&s=15000.00&fn=9999078900001234&i=42&fp=722&n=1'",
            true);
    assert_true(told->sign == 1234567890 && told->total_kopecks == -1);
}

static void an_unclear_answer_is_never_a_document(void **state)
{
    read_42("openShift", "'1040':41", false);
    read_42("openShift", "'1040':'x'", false);
    read_42("receipt", "'1040':42,'qr':'t=20260305T1431&s=1.00&fn=9999078900001234&i=41&fp=1&n=1'",
            false);
    read_42("poem", QR, false);
    read_42("receipt", "'1040':42,'1054':1", false);
    read_42("receipt", "'1084':'3D040400'," QR, false);
    read_42("receipt", "'1084':{'name':'kvit'}," QR, false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_document_is_read_in_each_of_its_shapes),
        cmocka_unit_test(a_short_record_tells_only_what_it_knows),
        cmocka_unit_test(an_unclear_answer_is_never_a_document),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
