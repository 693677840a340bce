/* What only the Shtrih-M driver has to deal with, against the emulator. */
#include "rig.h"

#include "core/archive.h"
#include "drivers/shtrih/shtrih_session.h"
#include "fiscal/marker.h"
#include "net/tcp.h"
#include "notation.h"
#include "trial.h"

#define MARK "2000='0104600000000008215abcde' 2003=1 2102=0"

static const struct rig_kind link_1 = {"link 1", "shtrih", NULL, 1},
                             link_2 = {"link 2", "shtrih", NULL, 2};

static void assert_ends(const struct reply *reply, enum outcome outcome, enum blame blame,
                        const char *words)
{
    if (strstr(reply->fault.text, words) == NULL)
        fail_msg("\"%s\" is not in \"%s\"", words, reply->fault.text);
    assert_int_equal(reply->outcome, outcome);
    assert_int_equal(reply->fault.blame, blame);
}

static void assert_formed(struct bytes receipt)
{
    if (rig_form(receipt)->outcome != OUTCOME_DONE)
        fail_msg("%s", rig.reply.fault.text);
    assert_true(receipt_matches(receipt, rig_read(rig.document.attributes.number)->tags));
}

static int64_t requests(void)
{
    return emulator_counters(rig.emulator).requests;
}

static struct bytes paper_sale(const char *name)
{
    return notation_read(&rig.arena,
                         arena_format(&rig.arena,
                                      "1054=1 1020=100 1031=100 1059{1030='%s' 1079=100 1023=~1 "
                                      "1043=100 1199=6 1214=4 1212=1 2108=0}",
                                      name));
}

static void a_register_that_prints_is_waited_for_and_doubles_nothing(void **state)
{
    rig_tell("set", "{'prints':true}");
    rig_open_shift();
    assert_formed(paper_sale("one"));
    assert_formed(paper_sale("two"));
    assert_int_equal(rig_receipts(), 2);
}

static void only_a_receipt_without_a_buyer_needs_paper(void **state)
{
    rig_tell("set", "{'prints':true,'no_paper':true}");
    rig_open_shift();
    assert_formed(rig_sale("", ""));
    assert_ends(rig_form(paper_sale("x")), OUTCOME_UNKNOWN, BLAME_DEVICE, "no paper");
    assert_int_equal(rig_receipts(), 1);
}

static void an_order_to_skip_paper_does_not_outlive_a_cancelled_receipt(void **state)
{
    rig_tell("set", "{'prints':true,'no_paper':true}");
    rig_open_shift();
    assert_ends(rig_form(rig_sale("", "1055=2")), OUTCOME_UNKNOWN, BLAME_CONTENT, "FF45h");
    (void)rig_status();
    assert_formed(rig_sale("", ""));
    assert_formed(rig_sale("", ""));

    assert_ends(rig_form(rig_sale("", "1055=2")), OUTCOME_UNKNOWN, BLAME_CONTENT, "FF45h");
    assert_ends(rig_form(paper_sale("x")), OUTCOME_UNKNOWN, BLAME_DEVICE, "no paper");
}

/* Another program, whose connection takes the place of the driver's. */
struct visitor {
    struct timer *timer;
    int64_t after_requests;
    struct tcp_stream *stream;
};

static void stay_silent(void *visitor)
{
}

static void leave(void *context, const char *why)
{
    struct visitor *visitor = context;

    tcp_free(visitor->stream);
    visitor->stream = NULL;
}

static void visit(void *context)
{
    static const struct tcp_handler handler = {stay_silent, .on_end = leave};
    struct visitor *visitor = context;
    struct tcp_address address;

    assert_true(tcp_parse_url(rig.device.url, 0, &address, &(struct error){0}));
    if (requests() < visitor->after_requests)
        timer_start(visitor->timer, 1);
    else
        visitor->stream = tcp_connect(rig.loop, &address, RIG_PATIENCE_MS, &handler, visitor);
}

static void a_receipt_is_not_continued_on_a_new_connection(void **state)
{
    const char *items = trial_repeat(
        &rig.arena, "1059{1030='x' 1079=100 1023=~1 1043=100 1199=6 1214=4 1212=1}", " ", 30);
    struct visitor visitor = {timer_new(rig.loop, visit, &visitor)};

    rig_tell("set", "{'prints':true}");
    rig_open_shift();

    /* The driver then spends nearly all its time between requests, waiting for the printer. */
    visitor.after_requests = requests() + 10;
    timer_start(visitor.timer, 0);
    (void)rig_form(notation_read(&rig.arena,
                                 arena_format(&rig.arena, "1054=1 1020=3000 1031=3000 %s", items)));
    tcp_free(visitor.stream);
    timer_free(visitor.timer);
    assert_ends(&rig.reply, OUTCOME_UNKNOWN, BLAME_LINK, "connection");
    assert_int_equal(rig_receipts(), 0);
}

static void a_status_outwaits_a_late_command_that_no_fence_follows(void **state)
{
    rig_open_shift();
    rig_tell("set", "{'aimed_command':65}"); /* closing the shift */
    rig_tell("arm", "{'request_late':1}");
    rig.driver->close_shift(rig.link);
    assert_int_equal(rig_await()->outcome, OUTCOME_UNKNOWN);
    assert_int_equal(rig_status().shift, SHIFT_CLOSED);
}

static void paper_that_ends_after_signing_stops_only_the_next_receipt(void **state)
{
    rig_open_shift();
    rig_tell("set", "{'no_paper':true,'late_ms':0}");
    rig_tell("arm", "{'not_printed':1}");
    assert_formed(rig_sale("", ""));
    assert_ends(rig_form(rig_sale("", "")), OUTCOME_NOT_SENT, BLAME_DEVICE, "no paper");
    rig_tell("set", "{'no_paper':false}");
    assert_formed(rig_sale("", ""));
}

static void a_register_that_does_not_compute_vat_forms_nothing(void **state)
{
    rig_tell("set", "{'vat_by_host':true}");
    rig_open_shift();
    assert_ends(rig_form(rig_sale("", "")), OUTCOME_NOT_SENT, BLAME_DEVICE, "table 1, field 14");
}

static void a_setting_that_the_model_lacks_is_not_described_as_checked(void **state)
{
    struct buffer text = {0};

    assert_true(shtrih_describe(&(struct link){.vat_20_setting = SHTRIH_UNTOLD}, &text));
    assert_non_null(strstr(buffer_text(&text), "field 14: the register computes VAT"));
    assert_non_null(strstr(buffer_text(&text), "field 71: not on this model"));
    buffer_clear(&text);
}

static void nothing_is_sent_to_a_drive_that_has_moved_on(void **state)
{
    rig_open_shift();
    rig_tell("foreign", "{'total':1}");
    assert_ends(rig_form(rig_sale("", "")), OUTCOME_NOT_SENT, BLAME_DEVICE, "has changed");
    (void)rig_status();
    assert_formed(rig_sale("", ""));
}

static void a_fence_tells_of_a_number_that_was_used_again(void **state)
{
    struct uuid attempt = loop_random_uuid(rig.loop);

    rig.device.quiet_ms = RIG_PATIENCE_MS;
    rig_reopen();
    rig_open_shift();
    assert_formed(rig_sale("", ""));
    assert_formed(rig_sale("", ""));
    rig_tell("arm", "{'drive_wound_back':1,'tags_cut':1}");
    rig.driver->form(rig.link, attempt, rig_sale("", ""), FORMAT_12);
    assert_int_equal(rig_await()->outcome, OUTCOME_UNKNOWN);
    rig_fence(attempt);
    assert_int_equal(rig.reply.document->attributes.number, 3);
}

static void the_marker_is_read_back_only_for_a_while(void **state)
{
    rig.device.quiet_ms = 10;
    rig_reopen();
    rig_open_shift();
    rig_pause(10 * rig.device.quiet_ms);
    rig_tell("faults", "{'short_record':1}");
    assert_int_equal(rig_form(rig_sale("", ""))->outcome, OUTCOME_DONE);

    rig.device.quiet_ms = RIG_PATIENCE_MS;
    rig_reopen();
    assert_ends(rig_form(rig_sale("", "")), OUTCOME_UNKNOWN, BLAME_DEVICE, "read back");
}

static void reads_that_are_refused_are_tried_a_few_times(void **state)
{
    rig_open_shift();
    assert_formed(rig_sale("", ""));
    rig_tell("set", "{'late_ms':3600000}");
    rig_tell("arm", "{'read_refused':1}");

    int64_t before = requests();
    rig.driver->read(rig.link, 3);
    assert_ends(rig_await(), OUTCOME_UNKNOWN, BLAME_DEVICE, "73h");
    assert_in_range(requests() - before, 4, 10);
}

static void marking_codes_must_pass_unless_the_check_is_optional(void **state)
{
    rig_open_shift();
    rig_tell("set", "{'mark_result':7}");
    assert_ends(rig_form(rig_sale(MARK, "")), OUTCOME_UNKNOWN, BLAME_CONTENT, "failed its check");
    rig_tell("set", "{'mark_result':255}");
    assert_ends(rig_form(rig_sale(MARK, "")), OUTCOME_UNKNOWN, BLAME_DEVICE, "did not answer");
    assert_int_equal(rig_receipts(), 0);
    assert_formed(rig_sale(MARK, "60001=1"));
}

static void codes_of_cancelled_receipts_do_not_fill_the_drive(void **state)
{
    rig_open_shift();
    for (int i = 0; i < 130; i++)
        assert_ends(rig_form(rig_sale(MARK, "1055=2")), OUTCOME_UNKNOWN, BLAME_CONTENT, "FF45h");
    assert_formed(rig_sale(MARK, ""));
}

static void long_tags_and_odd_names_arrive_whole(void **state)
{
    const char *longest = trial_repeat(&rig.arena, "я", "", 256);

    rig_open_shift();
    assert_formed(
        rig_sale("", arena_format(&rig.arena, "1187='%s' 1256{1227='%s' 1228='" RIG_INN "'}",
                                  longest, longest)));
    assert_formed(paper_sale("//ЁёЄєЇїЎў°·№¤ АЯая"));
    assert_int_equal(rig_form(paper_sale("a■b"))->outcome, OUTCOME_DONE);
    assert_true(receipt_matches(paper_sale("a?b"), rig_read(rig.document.attributes.number)->tags));
    assert_formed(paper_sale(trial_repeat(&rig.arena, "я", "", 128)));
    assert_ends(rig_form(rig_sale(arena_format(&rig.arena, "1224{1225='%s'}", longest), "")),
                OUTCOME_UNKNOWN, BLAME_CONTENT, "tag 1224");
}

static void the_marker_is_the_last_thing_before_the_close(void **state)
{
    struct shtrih_register target = {.format = FORMAT_12};
    struct bytes receipt = rig_sale("", "1084{1085='kvit' 1086='0123456789abcdef'} 1021='Ива'");
    struct buffer script = {0};
    struct tlv before = {0}, last = {0};

    assert_true(shtrih_receipt_put(&script, receipt, &target, &(struct fault){0}));
    struct bytes rest = buffer_bytes(&script);
    for (struct tlv line; tlv_next(&rest, &line); last = line)
        before = last;
    assert_int_equal(last.tag, SHTRIH_CLOSE_RECEIPT);
    assert_string_equal(marker_find(before.value).text, "0123456789abcdef");
    buffer_clear(&script);
}

static void a_receipt_that_follows_another_takes_fewer_commands(void **state)
{
    int64_t counts[2], start_ms = loop_now_ms(rig.loop);

    rig.device.quiet_ms = 0;
    rig_reopen();
    rig_open_shift();
    for (uint32_t i = 0; i < COUNT_OF(counts); i++) {
        counts[i] = -requests();
        assert_int_equal(rig_form(rig_sale("", ""))->outcome, OUTCOME_DONE);
        assert_int_equal(rig.document.attributes.number_in_shift, i + 1);
        counts[i] += requests();
    }
    assert_int_equal(counts[0], 9);
    if (loop_now_ms(rig.loop) - start_ms < SECOND_MS)
        assert_int_equal(counts[1], 7);
}

/* As the core does it. Whatever it finds must not need a person. */
static enum finding settle(const struct ledger *ledger)
{
    struct archive archive;

    rig_fence(ledger->attempt.key);
    (void)rig_status();
    archive_begin(&archive, ledger, 0);
    for (uint32_t number; (number = archive_next(&archive, rig.status.last_number)) != 0;)
        archive_add(&archive, number, rig_read(number));
    assert_int_equal(archive_verdict(&archive).block, REASON_NONE);
    return archive_verdict(&archive).finding;
}

static void a_cut_at_any_byte_leaves_one_document_with_one_item(void **state)
{
    int64_t position = 0, formed_before_cut = 0;
    struct ledger ledger = {.drive = 1, .first_number = 1, .last_number = 2, .attempt = {1}};

    rig.device.quiet_ms = 0; /* nothing is on its way once the emulator has hung up */
    rig_reopen();
    rig_open_shift();
    for (; emulator_counters(rig.emulator).faults == position; ledger.last_number++) {
        struct attempt *attempt = &ledger.attempt;

        attempt->key = attempt->receipt_id = loop_random_uuid(rig.loop);
        attempt->tags = rig_marked(rig_sale("", ""), attempt->receipt_id);
        rig_tell("set", arena_format(&rig.arena, "{'cut_at':%lld}", (long long)++position));
        rig.driver->form(rig.link, attempt->key, attempt->tags, FORMAT_12);
        if (rig_await()->outcome != OUTCOME_DONE) {
            enum finding finding = settle(&ledger);

            formed_before_cut += finding == FINDING_FORMED;
            if (finding == FINDING_NOT_FORMED)
                assert_int_equal(rig_form(attempt->tags)->outcome, OUTCOME_DONE);
        }
        rig_tell("set", "{'cut_at':0}");
        assert_int_equal(rig_receipts(), position);
        assert_true(receipt_matches(attempt->tags, rig_read(ledger.last_number + 1)->tags));
        ledger.last_sign = rig.document.attributes.sign;
    }
    print_message("cut at each of %lld bytes, %lld of them after the signing\n",
                  (long long)position - 1, (long long)formed_before_cut);
    assert_true(position > 450 && formed_before_cut > 80);
}

static void end_lease_once_stalled(void *timer)
{
    if (emulator_counters(rig.emulator).faults > 0)
        rig.lease_until_ms = 0;
    else
        timer_start(*(struct timer **)timer, 1);
}

static void nothing_is_written_once_the_lease_has_run_out(void **state)
{
    struct timer *timer = timer_new(rig.loop, end_lease_once_stalled, &timer);

    rig_open_shift();
    rig_tell("set", "{'aimed_command':65350}"); /* an item */
    rig_tell("arm", "{'stalled':1}");
    timer_start(timer, 0);
    assert_ends(rig_form(rig_sale("", "")), OUTCOME_UNKNOWN, BLAME_LINK, "lease");
    timer_free(timer);

    int64_t before = requests();
    assert_ends(rig_form(rig_sale("", "")), OUTCOME_NOT_SENT, BLAME_LINK, "lease");
    assert_int_equal(requests(), before);

    rig.lease_until_ms = INT64_MAX;
    (void)rig_status();
    rig.lease_until_ms = 0;
    before = requests();
    assert_ends(rig_form(rig_sale("", "")), OUTCOME_NOT_SENT, BLAME_LINK, "lease");
    assert_int_equal(requests(), before);
    assert_int_equal(rig_receipts(), 0);
}

static void a_host_name_is_resolved(void **state)
{
    rig.device.url = arena_format(&rig.arena, "tcp://localhost%s", strrchr(rig.device.url, ':'));
    rig_reopen();
    assert_int_equal(rig_status().last_number, 1);
}

#define CASE_ON(kind, test)                                                                        \
    cmocka_unit_test_prestate_setup_teardown(test, rig_set_up, rig_tear_down, (void *)&(kind))
#define CASE(test) CASE_ON(link_1, test)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_register_that_prints_is_waited_for_and_doubles_nothing),
        CASE(only_a_receipt_without_a_buyer_needs_paper),
        CASE(an_order_to_skip_paper_does_not_outlive_a_cancelled_receipt),
        CASE(a_receipt_is_not_continued_on_a_new_connection),
        CASE(a_status_outwaits_a_late_command_that_no_fence_follows),
        CASE(paper_that_ends_after_signing_stops_only_the_next_receipt),
        CASE(a_register_that_does_not_compute_vat_forms_nothing),
        CASE(a_setting_that_the_model_lacks_is_not_described_as_checked),
        CASE(nothing_is_sent_to_a_drive_that_has_moved_on),
        CASE(a_fence_tells_of_a_number_that_was_used_again),
        CASE(the_marker_is_read_back_only_for_a_while),
        CASE(reads_that_are_refused_are_tried_a_few_times),
        CASE(marking_codes_must_pass_unless_the_check_is_optional),
        CASE(codes_of_cancelled_receipts_do_not_fill_the_drive),
        CASE(long_tags_and_odd_names_arrive_whole),
        CASE(the_marker_is_the_last_thing_before_the_close),
        CASE(nothing_is_written_once_the_lease_has_run_out),
        CASE(a_receipt_that_follows_another_takes_fewer_commands),
        CASE(a_cut_at_any_byte_leaves_one_document_with_one_item),
        CASE_ON(link_2, a_cut_at_any_byte_leaves_one_document_with_one_item),
        CASE(a_host_name_is_resolved),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
