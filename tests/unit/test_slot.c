/* The slot protocol as conversations: each line gives the slot an event and names its answer. */
#include "slot_bench.h"

static void a_verdict_and_the_next_claim_share_an_entry(void **state)
{
    struct bench *b = forming(state);

    EXPECT(RECORD, told(b, ours(b, LAST + 1)));
    EXPECT(FORM, recorded(b, LIFE_FORMED, true));
    EXPECT(RECORD, told(b, ours(b, LAST + 2)));
    EXPECT(IDLE, recorded(b, LIFE_FORMED, false));
    assert_int_equal(b->ledger.last_number, LAST + 2);
    EXPECT(RECORD, just(b, SLOT_WAKE));
    EXPECT(FORM, recorded(b, LIFE_NONE, true));
    EXPECT(CARRY_ON, just(b, SLOT_WAKE));
}

static void first_contact_attaches_the_drive_and_opens_a_shift(void **state)
{
    struct bench *b = *state;

    b->ledger.drive = 0;
    b->drive.shift = SHIFT_CLOSED;
    EXPECT(STATUS, just(b, SLOT_STORED));
    EXPECT(ATTACH, done(b));
    b->ledger.drive = 1;
    EXPECT(STATUS, just(b, SLOT_STORED));
    EXPECT(OPEN_SHIFT, done(b));
    EXPECT(STATUS, done(b));
    b->drive.shift = SHIFT_OPEN;
    b->drive.last_number++;
    EXPECT(READ, done(b));
    EXPECT(RECORD, told(b, (struct document){.kind = DOCUMENT_REPORT}));
    EXPECT(RECORD, recorded(b, LIFE_NONE, true));
    EXPECT(FORM, recorded(b, LIFE_NONE, true));
    assert_int_equal(b->ledger.last_number, LAST + 1);
}

static void a_drive_of_another_inn_gets_no_command(void **state)
{
    struct bench *b = *state;

    b->ledger.drive = 0;
    b->drive.shift = SHIFT_CLOSED;
    TEXT_COPY(b->drive.inn, "123456789047");
    EXPECT(STATUS, just(b, SLOT_STORED));
    EXPECT(REST, done(b));
    assert_int_equal(b->slot.condition.reason, REASON_WRONG_INN);
}

static void only_a_proof_that_nothing_was_sent_skips_the_fence(void **state)
{
    struct bench *b = forming(state);

    EXPECT(RECORD, reply(b, (struct reply){.outcome = OUTCOME_NOT_SENT}));
    EXPECT(REST, recorded(b, LIFE_NOT_SENT, true));
    assert_in_range(b->slot.wait_ms, 1, SECOND_MS);
    EXPECT(CARRY_ON, just(b, SLOT_WAKE));
    EXPECT(STATUS, just(b, SLOT_TIMER));
}

static void a_success_that_is_not_the_expected_one_is_a_doubt(void **state)
{
    struct bench *b = forming(state);
    struct document wrong[] = {ours(b, LAST), ours(b, LAST + 2), ours(b, LAST + 1),
                               ours(b, LAST + 1)};
    struct slot before = b->slot;

    wrong[2].attributes.total_kopecks++;
    wrong[3].attributes.serial[15] = '2';
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        b->slot = before;
        EXPECT(FENCE, told(b, wrong[i]));
    }
}

static void a_success_under_a_used_number_is_looked_into(void **state)
{
    struct bench *b = *state;

    b->ledger.last_sign = ours(b, LAST).attributes.sign;
    forming(state);
    EXPECT(FENCE, told(b, ours(b, LAST)));
    EXPECT(STATUS, done(b));
    EXPECT(READ, done(b));
    assert_int_equal(b->slot.reading, LAST);
    struct slot before = b->slot;

    EXPECT(RECORD, told(b, specimen_document(&b->arena, LAST, (struct specimen){.marked_as = 7})));
    assert_int_equal(b->slot.entry.verdict, LIFE_NOT_FORMED);
    assert_int_equal(b->slot.entry.block, REASON_NONE);

    b->slot = before;
    EXPECT(RECORD, told(b, ours(b, LAST)));
    EXPECT(PARKED, recorded(b, LIFE_UNSETTLED, true));
    assert_int_equal(b->ledger.block, REASON_NUMBER_WENT_BACK);
}

static void a_success_on_another_drive_is_never_taken_for_not_formed(void **state)
{
    struct bench *b = forming(state);
    struct document elsewhere = ours(b, LAST + 1);

    elsewhere.attributes.serial[15] = '2';
    EXPECT(FENCE, told(b, elsewhere));
    for (int audits = 0; audits < 2; audits++) {
        EXPECT(STATUS, done(b));
        EXPECT(RECORD, nothing_new(b));
        EXPECT(PARKED, recorded(b, LIFE_UNSETTLED, true));
        assert_int_equal(b->ledger.block, REASON_OTHER_DRIVE);

        /* An operator asks for a recheck, and the device has forgotten the job. */
        b->ledger.block = REASON_NONE;
        b->ledger.version++;
        EXPECT(LOAD, just(b, SLOT_NEWS));
        EXPECT(FENCE, just(b, SLOT_STORED));
    }
}

static void a_success_from_before_first_contact_is_only_an_old_result(void **state)
{
    struct bench *b = *state;

    b->ledger.first_number = LAST;
    forming(state);
    EXPECT(FENCE, told(b, ours(b, LAST)));
    EXPECT(STATUS, done(b));
    EXPECT(RECORD, nothing_new(b));
    assert_int_equal(b->slot.entry.verdict, LIFE_NOT_FORMED);
}

static void an_audit_goes_on_from_the_read_that_failed(void **state)
{
    struct bench *b = fenced(state, BLAME_LINK);

    b->drive.last_number += 2;
    b->drive.shift_number = 7;
    b->drive.number_in_shift = 1;
    EXPECT(READ, done(b));
    EXPECT(READ, told(b, (struct document){.kind = DOCUMENT_REPORT}));
    EXPECT(REST, failed(b, BLAME_DEVICE));
    EXPECT(FENCE, just(b, SLOT_TIMER));
    EXPECT(STATUS, done(b));
    EXPECT(READ, done(b));
    assert_int_equal(b->slot.reading, LAST + 2);
    EXPECT(RECORD, told(b, ours(b, LAST + 2)));
    assert_int_equal(b->slot.entry.attributes.shift, 7);
    assert_int_equal(b->slot.entry.attributes.number_in_shift, 1);
}

static void a_drive_that_signs_nothing_is_not_held_against_the_receipt(void **state)
{
    struct bench *b = fenced(state, BLAME_DRIVE);

    EXPECT(RECORD, nothing_new(b));
    EXPECT(REST, recorded(b, LIFE_TURNED_AWAY, true));
}

static void a_slot_in_doubt_stops_only_for_a_successor(void **state)
{
    struct bench *b = fenced(state, BLAME_LINK);

    b->leave = LEAVE_WHEN_SETTLED;
    EXPECT(CARRY_ON, just(b, SLOT_STOP));
    b->drive.last_number--;
    EXPECT(RECORD, done(b));
    EXPECT(PARKED, recorded(b, LIFE_UNSETTLED, true));
    b->leave = LEAVE_TO_SUCCESSOR;
    EXPECT(STOPPED, just(b, SLOT_STOP));
}

static void an_error_reply_may_still_have_left_a_document(void **state)
{
    struct bench *b = fenced(state, BLAME_CONTENT);

    b->drive.last_number += 2;
    EXPECT(READ, done(b));
    assert_int_equal(b->slot.reading, LAST + 1);
    EXPECT(READ, told(b, ours(b, LAST + 1)));
    EXPECT(RECORD, told(b, (struct document){.kind = DOCUMENT_REPORT}));
    assert_int_equal(b->slot.entry.attributes.number, LAST + 1);
    EXPECT(IDLE, recorded(b, LIFE_FORMED, false));
    assert_int_equal(b->ledger.last_number, LAST + 2);
}

static void an_empty_archive_behind_a_fence_means_not_formed(void **state)
{
    struct bench *b = fenced(state, BLAME_LINK);

    EXPECT(RECORD, nothing_new(b));
    EXPECT(REST, recorded(b, LIFE_NOT_FORMED, true));
}

static void a_refusal_says_whether_a_peer_could_try(void **state)
{
    struct bench *b = fenced(state, BLAME_CONTENT);
    struct slot before = b->slot;

    EXPECT(RECORD, nothing_new(b));
    assert_int_equal(b->slot.entry.verdict, LIFE_REFUSED_ALONE);
    b->slot = before;
    b->has_peer = true;
    EXPECT(RECORD, nothing_new(b));
    assert_int_equal(b->slot.entry.verdict, LIFE_REFUSED);
}

static void a_failed_read_is_never_a_verdict_and_long_silence_opens_a_review(void **state)
{
    struct bench *b = fenced(state, BLAME_LINK);

    b->drive.last_number++;
    EXPECT(READ, done(b));
    EXPECT(REST, failed(b, BLAME_DEVICE));
    while (b->now_ms < b->policy.doubt_ms) {
        assert_int_equal(b->slot.action, SLOT_REST);
        assert_in_range(b->slot.wait_ms, 1, b->policy.backoff_max_ms);
        EXPECT(FENCE, just(b, SLOT_TIMER));
        failed(b, BLAME_LINK);
    }
    EXPECT(REST, recorded(b, LIFE_UNSETTLED, true));
    EXPECT(FENCE, just(b, SLOT_TIMER));
    EXPECT(REST, failed(b, BLAME_LINK));

    EXPECT(FENCE, just(b, SLOT_TIMER));
    EXPECT(STATUS, done(b));
    EXPECT(READ, done(b));
    EXPECT(RECORD, told(b, ours(b, LAST + 1)));
    EXPECT(IDLE, recorded(b, LIFE_FORMED, false));
}

static void a_restart_fences_the_open_attempt_before_anything_else(void **state)
{
    struct bench *b = *state;

    open_attempt(b);
    EXPECT(FENCE, just(b, SLOT_STORED));
}

static void an_attempt_is_fenced_only_through_its_own_endpoint(void **state)
{
    struct bench *b = *state;

    open_attempt(b);
    b->ledger.attempt.endpoint = "atol http://elsewhere 1";
    EXPECT(REST, just(b, SLOT_STORED));
    EXPECT(LOAD, just(b, SLOT_TIMER));
    b->now_ms += b->policy.doubt_ms;
    EXPECT(RECORD, just(b, SLOT_STORED));
    EXPECT(REST, recorded(b, LIFE_UNSETTLED, true));
    EXPECT(LOAD, just(b, SLOT_TIMER));
}

static void another_drive_or_a_lower_number_blocks_and_leaves_the_doubt(void **state)
{
    struct bench *b = fenced(state, BLAME_LINK);
    struct slot before = b->slot;

    b->drive.last_number--;
    EXPECT(RECORD, done(b));
    assert_int_equal(b->slot.entry.block, REASON_NUMBER_WENT_BACK);
    assert_int_equal(b->slot.entry.verdict, LIFE_UNSETTLED);

    b->slot = before;
    b->drive.last_number++;
    b->drive.serial[15] = '2';
    EXPECT(RECORD, done(b));
    EXPECT(PARKED, recorded(b, LIFE_UNSETTLED, true));
    assert_int_equal(b->ledger.block, REASON_OTHER_DRIVE);
    assert_int_equal(b->ledger.last_number, LAST);
    EXPECT(LOAD, just(b, SLOT_TIMER));
    EXPECT(STATUS, just(b, SLOT_STORED));
    EXPECT(PARKED, done(b));
}

static void a_short_record_does_not_advance_the_ledger(void **state)
{
    struct bench *b = fenced(state, BLAME_LINK);
    struct document record = ours(b, ++b->drive.last_number);

    record.is_short = true;
    record.tags = (struct bytes){0};
    EXPECT(READ, done(b));
    EXPECT(READ, told(b, record));
    EXPECT(RECORD, told(b, (struct document){.kind = DOCUMENT_REPORT}));
    EXPECT(PARKED, recorded(b, LIFE_UNSETTLED, true));
    assert_int_equal(b->ledger.last_number, LAST);
}

static void an_idle_audit_finds_a_foreign_receipt(void **state)
{
    struct bench *b = *state;

    EXPECT(STATUS, just(b, SLOT_STORED));
    EXPECT(RECORD, done(b));
    EXPECT(IDLE, recorded(b, LIFE_NONE, false));
    assert_in_range(b->slot.wait_ms, 1, b->policy.audit_ms);
    EXPECT(STATUS, just(b, SLOT_TIMER));
    b->drive.last_number++;
    EXPECT(READ, done(b));
    EXPECT(RECORD, told(b, specimen_document(&b->arena, LAST + 1, (struct specimen){0})));
    EXPECT(PARKED, recorded(b, LIFE_NONE, true));
    assert_int_equal(b->ledger.block, REASON_FOREIGN_DOCUMENT);
}

static void a_verdict_outlasts_a_failed_commit_and_a_stale_one_is_dropped(void **state)
{
    struct bench *b = forming(state);

    EXPECT(RECORD, told(b, ours(b, LAST + 1)));
    EXPECT(REST, just(b, SLOT_NOT_STORED));
    EXPECT(RECORD, just(b, SLOT_TIMER));
    assert_int_equal(b->slot.entry.verdict, LIFE_FORMED);
    EXPECT(LOAD, just(b, SLOT_STALE));
}

static void a_claim_whose_commit_failed_is_never_sent(void **state)
{
    struct bench *b = *state;

    EXPECT(STATUS, just(b, SLOT_STORED));
    EXPECT(RECORD, done(b));
    EXPECT(REST, just(b, SLOT_NOT_STORED));
    EXPECT(LOAD, just(b, SLOT_TIMER));
    open_attempt(b);
    EXPECT(FENCE, just(b, SLOT_STORED));
}

static void a_shift_is_closed_before_it_expires(void **state)
{
    struct bench *b = forming(state);

    b->now_ms += b->drive.shift_left_ms - b->policy.shift_margin_ms;
    EXPECT(RECORD, told(b, ours(b, LAST + 1)));
    EXPECT(STATUS, recorded(b, LIFE_FORMED, true));
    b->drive.last_number++;
    b->drive.shift_left_ms = b->policy.shift_margin_ms;
    EXPECT(CLOSE_SHIFT, done(b));
}

static void a_refusal_for_the_shift_closes_it_whatever_the_status_says(void **state)
{
    struct bench *b = fenced(state, BLAME_SHIFT);

    EXPECT(RECORD, nothing_new(b));
    EXPECT(REST, recorded(b, LIFE_NOT_FORMED, true));
    EXPECT(STATUS, just(b, SLOT_TIMER));
    EXPECT(CLOSE_SHIFT, done(b));
}

static void no_register_can_make_a_slot_burn_its_drive_on_shifts(void **state)
{
    /* A new shift is about to expire; has expired; is refused by every receipt. */
    const enum shift_state after_opening[] = {SHIFT_OPEN, SHIFT_EXPIRED, SHIFT_OPEN};
    struct bench *b = *state;

    b->drive.shift_left_ms = 0;
    for (size_t i = 0; i < COUNT_OF(after_opening); i++) {
        int64_t end_ms = b->now_ms + (int64_t)24 * HOUR_MS, shifts = 0;

        b->slot.shift_failures = 0;
        for (int steps = 0; b->now_ms < end_ms; steps++) {
            enum slot_action action = b->slot.action;

            assert_in_range(steps, 0, 100000);
            shifts += action == SLOT_OPEN_SHIFT;
            if (action == SLOT_OPEN_SHIFT || action == SLOT_CLOSE_SHIFT)
                b->drive.shift = action == SLOT_OPEN_SHIFT ? after_opening[i] : SHIFT_CLOSED;
            if (action == SLOT_RECORD)
                recorded(b, b->slot.entry.verdict, i == 2);
            else if (action == SLOT_LOAD)
                just(b, SLOT_STORED);
            else if (action == SLOT_IDLE || action == SLOT_REST)
                just(b, SLOT_TIMER);
            else if (action == SLOT_FORM)
                failed(b, BLAME_SHIFT);
            else if (action == SLOT_READ)
                told(b, (struct document){.kind = DOCUMENT_REPORT});
            else
                done(b);
        }
        assert_in_range(shifts, 1, 50);
    }
}

static void a_stop_waits_for_the_open_attempt_and_claims_no_more(void **state)
{
    struct bench *b = forming(state);

    EXPECT(CARRY_ON, just(b, SLOT_STOP));
    EXPECT(RECORD, told(b, ours(b, LAST + 1)));
    EXPECT(STOPPED, recorded(b, LIFE_FORMED, true));
    assert_int_equal(b->ledger.attempt.receipt, 0);
}

static void a_claim_that_was_committed_is_sent_even_while_stopping(void **state)
{
    struct bench *b = *state;

    EXPECT(STATUS, just(b, SLOT_STORED));
    EXPECT(RECORD, done(b));
    EXPECT(CARRY_ON, just(b, SLOT_STOP));
    EXPECT(FORM, recorded(b, LIFE_NONE, true));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_verdict_and_the_next_claim_share_an_entry),
        TEST(first_contact_attaches_the_drive_and_opens_a_shift),
        TEST(a_drive_of_another_inn_gets_no_command),
        TEST(only_a_proof_that_nothing_was_sent_skips_the_fence),
        TEST(a_success_that_is_not_the_expected_one_is_a_doubt),
        TEST(a_success_under_a_used_number_is_looked_into),
        TEST(a_success_on_another_drive_is_never_taken_for_not_formed),
        TEST(a_success_from_before_first_contact_is_only_an_old_result),
        TEST(an_audit_goes_on_from_the_read_that_failed),
        TEST(a_drive_that_signs_nothing_is_not_held_against_the_receipt),
        TEST(a_slot_in_doubt_stops_only_for_a_successor),
        TEST(an_error_reply_may_still_have_left_a_document),
        TEST(an_empty_archive_behind_a_fence_means_not_formed),
        TEST(a_refusal_says_whether_a_peer_could_try),
        TEST(a_failed_read_is_never_a_verdict_and_long_silence_opens_a_review),
        TEST(a_restart_fences_the_open_attempt_before_anything_else),
        TEST(an_attempt_is_fenced_only_through_its_own_endpoint),
        TEST(another_drive_or_a_lower_number_blocks_and_leaves_the_doubt),
        TEST(a_short_record_does_not_advance_the_ledger),
        TEST(an_idle_audit_finds_a_foreign_receipt),
        TEST(a_verdict_outlasts_a_failed_commit_and_a_stale_one_is_dropped),
        TEST(a_claim_whose_commit_failed_is_never_sent),
        TEST(a_shift_is_closed_before_it_expires),
        TEST(a_refusal_for_the_shift_closes_it_whatever_the_status_says),
        TEST(no_register_can_make_a_slot_burn_its_drive_on_shifts),
        TEST(a_stop_waits_for_the_open_attempt_and_claims_no_more),
        TEST(a_claim_that_was_committed_is_sent_even_while_stopping),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
