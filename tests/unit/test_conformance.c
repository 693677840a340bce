/*
 * What the core relies on in any driver, as drivers/driver.h states it. A new driver passes with a
 * line in `kinds`, and a face in the emulator. Nothing else here names a protocol.
 */
#include "rig.h"

#include <stdlib.h>

#include "fiscal/marker.h"
#include "notation.h"

static const struct rig_kind kinds[] = {
    {"atol", "atol", "1"},
    {"shtrih, link 1", "shtrih", NULL, 1},
    {"shtrih, link 2", "shtrih", NULL, 2},
};

static void status_tells_of_the_drive_and_changes_nothing(void **state)
{
    struct drive_status status = rig_status();
    struct buffer lines = {0};

    assert_int_equal(strlen(status.serial), SERIAL_SIZE - 1);
    assert_string_equal(status.inn, RIG_INN);
    assert_int_equal(status.format, FORMAT_12);
    assert_int_equal(status.tax_systems, TAX_OSN | TAX_PATENT);
    assert_int_equal(status.last_number, 1);
    assert_int_equal(status.shift, SHIFT_CLOSED);
    assert_int_equal(status.warnings, 0);
    assert_int_equal(status.ofd_backlog, 0);
    assert_int_equal(strlen(status.registration), 16);
    assert_string_equal(status.ofd_inn, RIG_INN);
    assert_string_equal(status.fns_site, "www.nalog.gov.ru");
    assert_true(rig.driver->describe(rig.link, &lines) && lines.size > 0);
    buffer_clear(&lines);
    assert_int_equal(emulator_counters(rig.emulator).documents, 0);

    rig_refit("1.05");
    assert_int_equal(rig.status.format, FORMAT_105);
}

static void status_tells_of_health(void **state)
{
    enum { SKEW_S = 600 };
    int64_t before_s = loop_wall_ms(rig.loop) / SECOND_MS + SKEW_S;

    rig_tell("set", "{'days_left':20,'ofd_silent_days':3,'clock_skew_s':600}");
    rig_open_shift();

    int64_t after_s = loop_wall_ms(rig.loop) / SECOND_MS + SKEW_S;
    assert_int_equal(rig.status.warnings, WARNING_REPLACE_SOON | WARNING_OFD_OVERDUE);
    assert_int_equal(rig.status.ofd_backlog, 1);
    assert_in_range(rig.status.clock_s, before_s, after_s);
    assert_in_range(rig.status.ofd_oldest_s + 3 * DAY_S, before_s - 60, after_s);
    assert_in_range(rig.status.expires_s - 20 * DAY_S, before_s - DAY_S, after_s);

    rig_tell("set", "{'broken':true}");
    assert_true(rig_status().warnings & WARNING_CRITICAL);
}

static void shifts_open_age_expire_and_close(void **state)
{
    rig.cashier = "Иванова А. П.";
    rig_reopen();
    rig_open_shift();
    assert_int_equal(rig_form(rig_sale("", ""))->outcome, OUTCOME_DONE);
    assert_int_equal(rig_status().shift, SHIFT_OPEN);
    assert_int_equal(rig.status.shift_number, 1);
    assert_int_equal(rig.status.number_in_shift, 1);
    assert_in_range(rig.status.shift_left_ms, 23 * HOUR_MS, 24 * HOUR_MS + SECOND_MS);

    rig_tell("expire_shift", "");
    assert_int_equal(rig_form(rig_sale("", ""))->fault.blame, BLAME_SHIFT);
    assert_int_equal(rig_status().shift, SHIFT_EXPIRED);
    rig.driver->close_shift(rig.link);
    assert_int_equal(rig_await()->outcome, OUTCOME_DONE);
    assert_int_equal(rig_status().shift, SHIFT_CLOSED);
    assert_int_equal(rig.status.last_number, 4);
    assert_int_equal(rig_read(1)->kind, DOCUMENT_OTHER);
    assert_int_equal(rig_read(2)->kind, DOCUMENT_REPORT);
    assert_int_equal(rig_read(4)->kind, DOCUMENT_REPORT);
}

static void assert_formed_and_read_back(struct bytes receipt)
{
    uint32_t number = rig_status().last_number + 1;

    if (rig_form(receipt)->outcome != OUTCOME_DONE)
        fail_msg("%s", rig.reply.fault.text);

    struct attributes told = rig.reply.document->attributes;
    const struct document *archived = rig_read(number);
    assert_int_equal(told.number, number);
    assert_string_equal(told.serial, rig.status.serial);
    assert_int_equal(told.total_kopecks, receipt_total_kopecks(receipt));
    assert_int_equal(told.sign, archived->attributes.sign);
    assert_int_equal(told.time.seconds, archived->attributes.time.seconds);
    assert_int_equal(told.shift, 1);
    assert_int_equal(told.number_in_shift, number - 2);
    assert_int_equal(archived->attributes.number_in_shift, number - 2);
    assert_int_equal(archived->attributes.operation, receipt_operation(receipt));
    assert_int_equal(archived->kind,
                     receipt_is_correction(receipt) ? DOCUMENT_CORRECTION : DOCUMENT_RECEIPT);
    assert_true(receipt_matches(receipt, archived->tags));
    assert_string_equal(marker_find(archived->tags).text, marker_find(receipt).text);
}

static void each_kind_of_receipt_is_formed_and_read_back(void **state)
{
    static const char item[] = "1059{1030='Ёж №1' 1079=333 1023=~0.5 1043=167 1214=1 1212=4 "
                               "2108=11 1197='кг'";
    static const char basis[] = "1173=1 1174{1178=@86400 1179='7'}";
    struct uuid id = loop_random_uuid(rig.loop);

    for (int is_old = 0; is_old <= 1; is_old++) {
        rig_refit(is_old ? "1.05" : "1.2");
        assert_formed_and_read_back(rig_marked(rig_sale("", "1055=32"), id));
        assert_formed_and_read_back(rig_marked(rig_sale("", "1084{1085='a' 1086='b'}"), id));
        for (int rate = VAT_20; rate <= VAT_122; rate++)
            assert_formed_and_read_back(
                notation_read(&rig.arena, arena_format(&rig.arena,
                                                       "1054=%d 1020=100 1031=10 1081=20 1215=30 "
                                                       "1216=15 1217=25 %s 1199=%d}",
                                                       1 + rate % 4, item, rate)));
        assert_formed_and_read_back(
            is_old ? notation_read(&rig.arena, arena_format(&rig.arena,
                                                            "1054=3 1020=900 1031=900 1103=10 "
                                                            "1115{1119{1199=11 1120=22}} %s",
                                                            basis))
                   : rig_marked(rig_sale("", basis), id));
    }
}

static void a_marking_code_reaches_the_receipt(void **state)
{
    rig_open_shift();
    assert_formed_and_read_back(rig_sale("2000='0104600000000008215abcde' 2003=1 2102=0", ""));
    assert_true(tlv_has(tlv_find(rig.document.tags, TAG_ITEM).value, TAG_CODE));
}

static void refusals_are_blamed_on_their_cause(void **state)
{
    rig_open_shift();
    assert_int_equal(rig_form(rig_sale("", "1055=2"))->outcome, OUTCOME_UNKNOWN);
    assert_int_equal(rig.reply.fault.blame, BLAME_CONTENT);
    assert_int_equal(rig_form(rig_sale("1162=x444d", ""))->outcome, OUTCOME_UNKNOWN);
    assert_int_equal(rig.reply.fault.blame, BLAME_DEVICE); /* it is for the other format */
    rig_tell("set", "{'ofd_silent_days':30}");
    assert_int_equal(rig_form(rig_sale("", ""))->outcome, OUTCOME_UNKNOWN);
    assert_int_equal(rig.reply.fault.blame, BLAME_DRIVE);
    assert_int_equal(rig_receipts(), 0);

    rig_tell("set", "{'ofd_silent_days':0}");
    assert_formed_and_read_back(rig_sale("", ""));
}

static void a_read_is_whole_or_short_or_fails(void **state)
{
    rig_open_shift();
    assert_formed_and_read_back(rig_sale("", ""));
    rig.driver->read(rig.link, 4);
    assert_int_not_equal(rig_await()->outcome, OUTCOME_DONE);
    rig_tell("faults", "{'read_error':1}");
    rig.driver->read(rig.link, 3);
    assert_int_not_equal(rig_await()->outcome, OUTCOME_DONE);

    rig_tell("calm", "");
    rig_tell("shorten", "");
    assert_true(rig_read(3)->is_short);
    assert_int_equal(rig.document.kind, DOCUMENT_RECEIPT);
    assert_int_equal(rig.document.tags.size, 0);
    assert_int_equal(rig.document.attributes.total_kopecks, 30000);
}

static void nothing_is_sent_while_nothing_listens(void **state)
{
    rig_open_shift();
    rig_tell("dark", "{'mode':'refusing','for_ms':3600000}");
    rig_pause(RIG_LATE_MS);
    assert_int_equal(rig_form(rig_sale("", ""))->outcome, OUTCOME_NOT_SENT);
    assert_int_equal(rig.reply.fault.blame, BLAME_LINK);
}

static void every_command_ends_when_the_register_is_silent(void **state)
{
    rig_open_shift();
    rig.device.timeout_ms = 30;
    rig_reopen();
    rig_tell("dark", "{'mode':'silent'}");

    void (*const commands[])(struct link *) = {rig.driver->status, rig.driver->open_shift,
                                               rig.driver->close_shift};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        commands[i](rig.link);
        assert_int_not_equal(rig_await()->outcome, OUTCOME_DONE);
    }
    assert_int_not_equal(rig_form(rig_sale("", ""))->outcome, OUTCOME_DONE);
    rig.driver->fence(rig.link, loop_random_uuid(rig.loop));
    assert_int_not_equal(rig_await()->outcome, OUTCOME_DONE);
    rig.driver->read(rig.link, 1);
    assert_int_not_equal(rig_await()->outcome, OUTCOME_DONE);
}

static void a_closed_link_calls_nobody(void **state)
{
    rig_open_shift();
    rig.driver->status(rig.link);
    rig_reopen();
    rig_pause(RIG_LATE_MS);
}

static void assert_fence_settles(const char *fault, bool restarts)
{
    struct uuid attempt = loop_random_uuid(rig.loop);
    struct bytes receipt = rig_marked(rig_sale("", ""), attempt);
    uint32_t before = rig_status().last_number;
    int64_t receipts = rig_receipts();

    rig_tell("arm", arena_format(&rig.arena, "{'%s':1}", fault));
    rig.driver->form(rig.link, attempt, receipt, FORMAT_12);
    assert_int_equal(rig_await()->outcome, OUTCOME_UNKNOWN);

    int64_t arrived_ms = loop_now_ms(rig.loop) + RIG_LATE_MS;
    if (restarts)
        rig_reopen();
    rig_fence(attempt);
    rig_fence(attempt);

    uint32_t formed = rig_status().last_number - before;
    assert_in_range(formed, 0, 1);
    if (formed == 1)
        assert_string_equal(marker_find(rig_read(before + 1)->tags).text, marker_of(attempt).text);

    /* For as long as a straggler could come, there is a receipt for it to spoil. */
    do {
        assert_int_equal(rig_form(rig_sale("", ""))->outcome, OUTCOME_DONE);
        formed++;
    } while (loop_now_ms(rig.loop) <= arrived_ms && text_equal(fault, "request_late"));
    assert_int_equal(rig_receipts(), receipts + formed);
}

static void after_a_fence_the_archive_is_the_whole_truth(void **state)
{
    static const char *const faults[] = {"request_lost",
                                         "request_late",
                                         "reply_lost",
                                         "error_with_document",
                                         "error_without_document",
                                         "blocked_with_document",
                                         "blocked_without_document",
                                         "ready_no_result"};

    rig_open_shift();
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        assert_fence_settles(faults[i], i % 2 == 0);
    assert_fence_settles("request_late", true);
}

static void an_attempt_that_the_device_never_saw_can_be_fenced(void **state)
{
    rig_open_shift();
    rig_fence(loop_random_uuid(rig.loop));
    assert_null(rig.reply.document);
    assert_int_equal(rig_status().last_number, 2);
    assert_formed_and_read_back(rig_sale("", ""));
}

static void a_success_on_another_drive_does_not_pass_for_this_ones(void **state)
{
    rig_open_shift();
    rig_tell("swap", "");
    if (rig_form(rig_sale("", ""))->outcome == OUTCOME_DONE)
        assert_string_not_equal(rig.reply.document->attributes.serial, rig.status.serial);
    else
        assert_int_equal(rig_receipts(), 0);
}

int main(void)
{
    int failed = 0;

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
#define CASE(test)                                                                                 \
    cmocka_unit_test_prestate_setup_teardown(test, rig_set_up, rig_tear_down, (void *)&kinds[i])
        const struct CMUnitTest tests[] = {
            CASE(status_tells_of_the_drive_and_changes_nothing),
            CASE(status_tells_of_health),
            CASE(shifts_open_age_expire_and_close),
            CASE(each_kind_of_receipt_is_formed_and_read_back),
            CASE(a_marking_code_reaches_the_receipt),
            CASE(refusals_are_blamed_on_their_cause),
            CASE(a_read_is_whole_or_short_or_fails),
            CASE(nothing_is_sent_while_nothing_listens),
            CASE(every_command_ends_when_the_register_is_silent),
            CASE(a_closed_link_calls_nobody),
            CASE(after_a_fence_the_archive_is_the_whole_truth),
            CASE(an_attempt_that_the_device_never_saw_can_be_fenced),
            CASE(a_success_on_another_drive_does_not_pass_for_this_ones),
        };

        print_message("%s\n", kinds[i].name);
        failed += cmocka_run_group_tests_name(kinds[i].name, tests, NULL, NULL);
    }
    return failed;
}
