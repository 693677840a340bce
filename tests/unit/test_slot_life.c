/* A slot through its drive's life: modes, news, restores and write-offs, as conversations. */
#include "slot_bench.h"

static enum slot_action report(struct bench *b)
{
    return told(b, (struct document){.kind = DOCUMENT_REPORT});
}

/* Answers the shift command under way, and the audit that follows it. */
static enum slot_action shift_closed(struct bench *b)
{
    b->drive.shift = SHIFT_CLOSED;
    b->drive.last_number++;
    EXPECT(STATUS, done(b));
    EXPECT(READ, done(b));
    EXPECT(RECORD, report(b));
    return recorded(b, LIFE_NONE, true);
}

/* Answers the load under way, and the fence that must follow it. */
static enum slot_action fenced_after_load(struct bench *b)
{
    EXPECT(FENCE, just(b, SLOT_STORED));
    EXPECT(STATUS, done(b));
    return done(b);
}

static void a_paused_slot_is_audited_and_opens_no_shift(void **state)
{
    struct bench *b = *state;

    b->ledger.mode = MODE_PAUSED;
    b->drive.shift = SHIFT_CLOSED;
    EXPECT(STATUS, just(b, SLOT_STORED));
    EXPECT(PARKED, done(b));
    assert_false(slot_is_working(&b->slot));
    EXPECT(CARRY_ON, just(b, SLOT_WAKE));
    EXPECT(LOAD, just(b, SLOT_TIMER));
    EXPECT(STATUS, just(b, SLOT_STORED));
    EXPECT(PARKED, done(b));

    b->ledger.mode = MODE_WORKING;
    EXPECT(LOAD, just(b, SLOT_NEWS));
    EXPECT(STATUS, just(b, SLOT_STORED));
    EXPECT(OPEN_SHIFT, done(b));
}

static void news_waits_for_the_next_pause(void **state)
{
    struct bench *b = forming(state);

    EXPECT(CARRY_ON, just(b, SLOT_NEWS));
    EXPECT(RECORD, told(b, ours(b, ++b->drive.last_number)));
    EXPECT(LOAD, recorded(b, LIFE_FORMED, false));
    EXPECT(STATUS, just(b, SLOT_STORED));
    EXPECT(RECORD, done(b));
    EXPECT(IDLE, recorded(b, LIFE_NONE, false));
}

static void news_does_not_displace_a_verdict_that_is_not_stored(void **state)
{
    struct bench *b = forming(state);

    EXPECT(RECORD, told(b, ours(b, LAST + 1)));
    EXPECT(REST, just(b, SLOT_NOT_STORED));
    EXPECT(CARRY_ON, just(b, SLOT_NEWS));
    EXPECT(RECORD, just(b, SLOT_TIMER));
    assert_int_equal(b->slot.entry.verdict, LIFE_FORMED);
}

static void a_drive_is_let_go_only_with_its_shift_closed_and_no_backlog(void **state)
{
    static const int64_t backlogs[] = {-1, 0};
    struct bench *b = *state;

    b->ledger.mode = MODE_RETIRING;
    b->drive.ofd_backlog = 3;
    EXPECT(STATUS, just(b, SLOT_STORED));
    EXPECT(CLOSE_SHIFT, done(b));
    EXPECT(REST, shift_closed(b));
    for (size_t i = 0; i < COUNT_OF(backlogs); i++) {
        assert_int_equal(b->slot.condition.reason, REASON_OFD_BEHIND);
        b->drive.ofd_backlog = backlogs[i];
        EXPECT(STATUS, just(b, SLOT_TIMER));
        assert_int_equal(done(b), backlogs[i] == 0 ? SLOT_RECORD : SLOT_REST);
    }
    assert_true(b->slot.entry.retires);
    assert_false(b->slot.entry.claims);

    b->ledger = (struct ledger){.mode = MODE_VACANT};
    EXPECT(PARKED, just(b, SLOT_STORED));
}

static void a_drive_that_is_nearly_full_takes_no_more(void **state)
{
    struct bench *b = *state;

    b->policy.drive_documents = LAST + 11;
    forming(state);
    EXPECT(RECORD, told(b, ours(b, ++b->drive.last_number)));
    assert_false(b->slot.entry.claims);
    EXPECT(CLOSE_SHIFT, recorded(b, LIFE_FORMED, true));
    EXPECT(PARKED, shift_closed(b));
    assert_int_equal(b->slot.condition.health, HEALTH_SPENT);
}

static void a_busy_slot_still_asks_after_its_drive(void **state)
{
    struct bench *b = forming(state);

    b->now_ms += 2 * b->policy.health_ms;
    EXPECT(RECORD, told(b, ours(b, LAST + 1)));
    EXPECT(STATUS, recorded(b, LIFE_FORMED, true));
}

static void a_missing_drive_that_comes_back_lifts_its_block(void **state)
{
    struct bench *b = fenced(state, BLAME_LINK);

    b->drive.serial[15]++;
    EXPECT(RECORD, done(b));
    EXPECT(PARKED, recorded(b, LIFE_UNSETTLED, true));
    EXPECT(LOAD, just(b, SLOT_TIMER));
    EXPECT(STATUS, just(b, SLOT_STORED));
    struct slot before = b->slot;

    EXPECT(PARKED, done(b));

    /* Not if the device has said that the other drive formed the receipt. */
    b->drive.serial[15]--;
    b->slot = before;
    TEXT_COPY(b->slot.ledger.attempt.other_serial, "9999078900000002");
    EXPECT(PARKED, done(b));

    b->slot = before;
    EXPECT(RECORD, done(b));
    assert_int_equal(b->slot.entry.block, REASON_NONE);
    EXPECT(FENCE, recorded(b, LIFE_NONE, true));
}

static void a_ruling_is_acted_on_only_after_a_fence_and_a_fresh_read(void **state)
{
    struct bench *b = *state;
    struct document short_record = ours(b, ++b->drive.last_number);

    short_record.is_short = true;
    short_record.tags = (struct bytes){0};
    open_attempt(b);
    b->ledger.ruling = (struct ruling){LAST + 1, LAST + 1};
    EXPECT(READ, fenced_after_load(b));
    EXPECT(RECORD, told(b, short_record));
    assert_int_equal(b->slot.entry.verdict, LIFE_FORMED);
    assert_int_equal(b->slot.entry.attributes.number, LAST + 1);
}

static void an_unread_drive_is_read_in_batches_and_again_after_the_quiet_period(void **state)
{
    struct bench *b = *state;

    b->ledger.is_unread = true;
    b->drive.last_number += STRAYS_MAX + 1;
    open_attempt(b);
    EXPECT(READ, fenced_after_load(b));
    for (uint32_t i = 1; i <= STRAYS_MAX; i++)
        assert_int_equal(told(b, ours(b, LAST + i)), i < STRAYS_MAX ? SLOT_READ : SLOT_RECORD);
    assert_int_equal(b->slot.entry.stray_count, STRAYS_MAX);
    EXPECT(READ, recorded(b, LIFE_RECALLED, true));
    EXPECT(RECORD, report(b));
    assert_false(b->slot.entry.ends_reading);
    EXPECT(REST, recorded(b, LIFE_NONE, true));
    assert_int_equal(b->slot.wait_ms, QUIET_MS);

    /* A forgotten command has come in the meantime. */
    b->drive.last_number++;
    EXPECT(FENCE, just(b, SLOT_TIMER));
    EXPECT(STATUS, done(b));
    EXPECT(READ, done(b));
    EXPECT(RECORD, told(b, ours(b, b->drive.last_number)));
    assert_true(b->slot.entry.ends_reading);
    assert_int_equal(b->slot.entry.stray_count, 1);
    EXPECT(RECORD, recorded(b, LIFE_NONE, true));
    assert_true(b->slot.entry.claims);
}

static void a_status_asked_within_the_quiet_period_does_not_end_the_reading(void **state)
{
    struct bench *b = *state;

    b->ledger.is_unread = true;
    EXPECT(FENCE, just(b, SLOT_STORED));
    EXPECT(STATUS, done(b));
    b->now_ms += QUIET_MS;
    EXPECT(RECORD, done(b));
    assert_false(b->slot.entry.ends_reading);
}

static void an_abandoned_attempt_is_fenced_before_a_drive_is_taken(void **state)
{
    struct bench *b = *state;

    b->ledger = (struct ledger){.has_abandoned = true};
    EXPECT(FENCE, just(b, SLOT_STORED));
    EXPECT(REST, failed(b, BLAME_LINK));
    EXPECT(LOAD, just(b, SLOT_TIMER));
    EXPECT(ATTACH, fenced_after_load(b));
}

static void the_shifts_of_a_pool_roll_over_apart(void **state)
{
    enum { LEAST_MS = 600000, DRIVES = 20 };

    for (int64_t drive = 1; drive <= DRIVES; drive++) {
        assert_in_range(shift_margin_ms(LEAST_MS, drive), LEAST_MS, 2 * LEAST_MS - 1);
        for (int64_t other = 1; other < drive; other++)
            assert_true(llabs(shift_margin_ms(LEAST_MS, drive) - shift_margin_ms(LEAST_MS, other)) >
                        LEAST_MS / DRIVES / 3);
    }
    assert_int_equal(shift_margin_ms(0, DRIVES), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_paused_slot_is_audited_and_opens_no_shift),
        TEST(news_waits_for_the_next_pause),
        TEST(news_does_not_displace_a_verdict_that_is_not_stored),
        TEST(a_drive_is_let_go_only_with_its_shift_closed_and_no_backlog),
        TEST(a_drive_that_is_nearly_full_takes_no_more),
        TEST(a_busy_slot_still_asks_after_its_drive),
        TEST(a_missing_drive_that_comes_back_lifts_its_block),
        TEST(a_ruling_is_acted_on_only_after_a_fence_and_a_fresh_read),
        TEST(an_unread_drive_is_read_in_batches_and_again_after_the_quiet_period),
        TEST(a_status_asked_within_the_quiet_period_does_not_end_the_reading),
        TEST(an_abandoned_attempt_is_fenced_before_a_drive_is_taken),
        TEST(the_shifts_of_a_pool_roll_over_apart),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
