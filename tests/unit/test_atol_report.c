#include "unit.h"

#include <stdlib.h>

#include "base/json_read.h"
#include "wire/atol_report.h"

static struct receipt_record receipt_in(enum state state)
{
    return (struct receipt_record){.pool = "main",
                                   .external_id = "a1",
                                   .total_kopecks = 12200,
                                   .changed_ms = 1798840800500, /* 2027-01-01T22:00:00.5Z */
                                   .life.state = state};
}

/* Compares one member of the report, or of its `parent`, as JSON with ' for ". */
static void expect(struct receipt_record receipt, const char *parent, const char *key,
                   const char *expected)
{
    struct buffer report = {0}, member = {0};
    struct json *root;
    struct error error;
    char *json = requote(expected);

    atol_report_write(&report, &receipt, "node", (struct uuid){0});
    assert_true(json_parse(buffer_bytes(&report), &root, &error));
    json_print(&member, json_get(parent == NULL ? root : json_get(root, parent), key));
    assert_string_equal(buffer_text(&member), json);
    free(json);
    json_free(root);
    buffer_clear(&report);
    buffer_clear(&member);
}

static void an_unfinished_receipt_waits_with_an_error(void **state)
{
    for (enum state each = STATE_QUEUED; each <= STATE_REVIEW; each++) {
        struct receipt_record receipt = receipt_in(each);

        receipt.error_code = 1;
        expect(receipt, NULL, "status", "'wait'");
        expect(receipt, "error", "code", "34");
        expect(receipt, NULL, "payload", "null");
        expect(receipt, NULL, "device_code", "''");
    }
}

static void a_failure_never_has_a_code_that_clients_act_on(void **state)
{
    static const struct {
        int device_code;
        const char *reported;
    } cases[] = {{144, "144"}, {0, "15"}, {1, "15"}, {34, "15"}, {40, "15"}, {-3803, "15"}};
    struct receipt_record receipt = receipt_in(STATE_FAILED);

    receipt.life.reason = REASON_REFUSED;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        receipt.error_code = cases[i].device_code;
        expect(receipt, NULL, "status", "'fail'");
        expect(receipt, "error", "type", "'driver'");
        expect(receipt, "error", "code", cases[i].reported);
    }
    receipt.life.reason = REASON_OPERATOR;
    expect(receipt, "error", "code", "249");
    expect(receipt_in(STATE_CANCELLED), NULL, "status", "'fail'");
    expect(receipt_in(STATE_CANCELLED), "error", "code", "249");
    expect(receipt_in(STATE_CANCELLED), "error", "text", "'The receipt was cancelled.'");
}

static void a_document_has_the_drives_time_and_the_report_moscows(void **state)
{
    struct receipt_record receipt = receipt_in(STATE_DONE);

    receipt.attributes = (struct attributes){
        .sign = UINT32_MAX, .time = {1798840800 + 10 * 3600, 10 * 3600, true}, .total_kopecks = 5};
    expect(receipt, NULL, "timestamp", "'02.01.2027 01:00:00'");
    expect(receipt, "payload", "receipt_datetime", "'02.01.2027 08:00:00'");
    expect(receipt, "payload", "fiscal_document_attribute", "4294967295");
    expect(receipt, "payload", "total", "0.05");
}

static void what_the_drive_did_not_tell_still_has_its_type(void **state)
{
    struct receipt_record receipt = receipt_in(STATE_DONE);

    receipt.attributes.total_kopecks = -1;
    expect(receipt, "payload", "total", "122.00");
    expect(receipt, "payload", "receipt_datetime", "'02.01.2027 01:00:00'");
    expect(receipt, "payload", "ecr_registration_number", "''");
    expect(receipt, "payload", "fns_site", "''");
    expect(receipt, "payload", "shift_number", "0");
}

static void a_callback_outside_the_mask_is_a_warning(void **state)
{
    static const char *const fitting[] = {"http://a", "https://shop_1.example:8443/a/b.php?c=1&d#e",
                                          "https://пример.рф/чек"};
    static const char *const odd[] = {"ftp://a",     "http://",       "shop.example", "http://u@a",
                                      "http://a/~b", "http://a:1:2",  "http://[::1]", "http://a/ b",
                                      "http:///a",   "http://a/\xFF", "http://a/b;c"};
    struct receipt_record receipt = receipt_in(STATE_DONE);

    for (size_t i = 0; i < COUNT_OF(fitting); i++) {
        receipt.callback_url = fitting[i];
        expect(receipt, NULL, "warnings", "null");
    }
    for (size_t i = 0; i < COUNT_OF(odd); i++) {
        receipt.callback_url = odd[i];
        expect(receipt, NULL, "warnings", "{'callback_url':'callback_url не соответствует маске'}");
    }
}

static void notes_have_dotted_paths_and_the_rest_are_counted(void **state)
{
    struct arena arena = {0};
    struct notes notes = {.arena = &arena};
    struct buffer text = {0};

    notes_add(&notes, "/receipt/items/10/vat/type", "one");
    notes_add(&notes, "", "two");
    atol_report_add_notes(&text, &notes);
    assert_string_equal(buffer_text(&text), "#/receipt.items[10].vat.type: one; #/: two");

    while (notes.count < NOTES_MAX + 7)
        notes_add(&notes, "/a", "more");
    atol_report_add_notes(&text, &notes);
    assert_string_equal(strrchr(buffer_text(&text), '#'), "#/a: more; and 7 more");
    buffer_clear(&text);
    arena_clear(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unfinished_receipt_waits_with_an_error),
        cmocka_unit_test(a_failure_never_has_a_code_that_clients_act_on),
        cmocka_unit_test(a_document_has_the_drives_time_and_the_report_moscows),
        cmocka_unit_test(what_the_drive_did_not_tell_still_has_its_type),
        cmocka_unit_test(a_callback_outside_the_mask_is_a_warning),
        cmocka_unit_test(notes_have_dotted_paths_and_the_rest_are_counted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
