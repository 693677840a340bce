#include "core/reconciliation.h"
#include "slot_bench.h"

enum { NUMBERS_MAX = 130000 };

/* A drive whose every number is a receipt's, but for each `report_every`-th. */
struct model {
    struct reconciliation state;
    struct pass_limits limits;
    uint32_t report_every;
    uint8_t reads[NUMBERS_MAX + 1];
    int64_t read_count;
};

static bool is_report(const struct model *f, uint32_t number)
{
    return number % f->report_every == 0;
}

static void read_numbers(struct model *f, struct number_span span, bool has_news)
{
    static struct check receipts[NUMBERS_MAX];
    struct check checks[CHECKS_MAX];
    size_t count = 0;

    for (uint32_t n = span.after + 1; n <= lesser(span.through, f->limits.last_number); n++)
        if (!is_report(f, n))
            receipts[count++] = (struct check){.number = n, .receipt = n};
    count = reconciliation_choose(&span, receipts, count, checks);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(checks[i].receipt == 0, is_report(f, checks[i].number));
        f->reads[checks[i].number]++;
    }
    f->read_count += (int64_t)count;
    reconciliation_advance(&f->state, &span, has_news, 1);
}

static void read_span(struct model *f, bool has_news)
{
    read_numbers(f, reconciliation_plan(&f->state, &f->limits), has_news);
}

static void pass(struct model *f)
{
    memset(f->reads, 0, sizeof f->reads);
    f->read_count = 0;
    do
        read_span(f, false);
    while (f->state.stage != PASS_NONE);
    assert_int_equal(f->state.through, f->limits.last_number);
}

static struct model *drive_with(void **state, struct pass_limits limits, uint32_t every)
{
    struct model *f = arena_new(&((struct bench *)*state)->arena, 1, sizeof *f);

    f->limits = limits;
    f->report_every = every;
    return f;
}

static void with_time_enough_each_number_since_first_contact_is_read_once(void **state)
{
    static const uint32_t counts[] = {0, 1, 127, 128, 129, 256, 1000};

    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        struct model *f =
            drive_with(state, (struct pass_limits){5, 5 + counts[i], DAY_MS, 1000}, 7);

        pass(f);
        for (uint32_t n = 1; n <= f->limits.last_number + 1; n++)
            assert_int_equal(f->reads[n], n > 5 && n <= f->limits.last_number);
        assert_int_equal(f->state.skipped, 0);
    }
}

static void a_busy_drive_is_sampled_within_its_time_and_no_report_is_skipped(void **state)
{
    static const struct {
        int64_t pace_ms;
        uint32_t stride;
    } cases[] = {{1000, 3}, {8960, 25}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct model *f =
            drive_with(state, (struct pass_limits){0, 120000, DAY_MS, cases[i].pace_ms}, 9973);
        uint32_t run = 0, longest = 0;

        pass(f);
        for (uint32_t n = 1; n <= 120000; n++) {
            assert_true(f->reads[n] == 1 || (f->reads[n] == 0 && !is_report(f, n)));
            run = f->reads[n] == 0 ? run + 1 : 0;
            longest = (uint32_t)greater(longest, run);
        }
        assert_int_equal(longest, cases[i].stride - 1);
        assert_int_equal(f->read_count + f->state.skipped, 120000);
        assert_true(f->read_count * cases[i].pace_ms <= DAY_MS / 2 + DAY_MS / 200);
    }
}

static void what_was_skipped_is_counted_until_it_has_been_caught_up_on(void **state)
{
    struct model *f = drive_with(state, (struct pass_limits){7, 5000, DAY_MS, HOUR_MS}, 999);

    pass(f);
    int64_t skipped = f->state.skipped;
    read_numbers(f, reconciliation_catch_up(&f->state), false);
    f->limits.last_number += 10;
    pass(f);
    assert_true(skipped > 0 && f->state.skipped > skipped - CHECKS_MAX);

    memset(f->reads, 0, sizeof f->reads);
    while (f->state.skipped > 0)
        read_numbers(f, reconciliation_catch_up(&f->state), false);
    for (uint32_t n = 1; n <= 5000; n++)
        assert_int_equal(f->reads[n], n > 7 + CHECKS_MAX);
    assert_int_equal(f->state.stage, PASS_NONE);
}

static void a_difference_makes_the_pass_whole(void **state)
{
    struct model *f = drive_with(state, (struct pass_limits){0, 5000, DAY_MS, HOUR_MS}, 999);

    pass(f);
    assert_true(f->state.skipped > 0);
    read_span(f, true);
    read_span(f, true);
    pass(f);
    assert_int_equal(f->read_count, 5000 - CHECKS_MAX);
    assert_int_equal(f->state.skipped, 0);
}

static void old_numbers_come_round_and_the_last_is_always_read_again(void **state)
{
    struct model *f = drive_with(state, (struct pass_limits){10, 310, DAY_MS}, 7);
    static const uint32_t firsts[] = {11, 139, 267, 11};

    pass(f);
    for (size_t i = 0; i < COUNT_OF(firsts); i++) {
        pass(f);
        for (uint32_t n = 1; n <= 310; n++)
            assert_int_equal(f->reads[n], (n >= firsts[i] && n < firsts[i] + 128) || n == 310);
    }
}

static void both_claims_to_a_number_are_checked_even_in_a_sample(void **state)
{
    const struct check receipts[] = {{1, 0, 11}, {2, 0, 12}, {3, 0, 13}, {3, 0, 14}, {4, 0, 15}};
    struct number_span span = {0, 4, 64};
    struct check checks[CHECKS_MAX];

    (void)state;
    assert_int_equal(reconciliation_choose(&span, receipts, COUNT_OF(receipts), checks), 4);
    assert_true(checks[1].receipt == 13 && checks[2].receipt == 14 && span.skipped == 1);
}

static void a_pass_is_due_a_period_after_the_last_whatever_the_clock_did(void **state)
{
    (void)state;
    assert_int_equal(reconciliation_due_ms(&(struct reconciliation){0}, 100, 50, 110), 150);
    assert_int_equal(reconciliation_due_ms(&(struct reconciliation){0, 120}, 100, 50, 130), 170);
    assert_int_equal(reconciliation_due_ms(&(struct reconciliation){0, 999}, 100, 50, 130), 130);
    assert_int_equal(reconciliation_due_ms(&(struct reconciliation){0}, 100, 0, 130), INT64_MAX);
    assert_int_equal(reconciliation_due_ms(&(struct reconciliation){.stage = PASS_ASKED}, 1, 0, 7),
                     7);
}

static bool add_reading(struct bench *b, struct inquiry *inquiry, uint32_t sign, const char *serial)
{
    struct document document = {DOCUMENT_RECEIPT, {.sign = sign, .total_kopecks = -1}};

    TEXT_COPY(document.attributes.serial, serial);
    return inquiry_add(inquiry, &(struct check){3, 77, 1, 100, OPERATION_SELL},
                       &(struct reply){OUTCOME_DONE, .document = &document}, &b->ledger, false);
}

static void a_difference_needs_two_equal_readings_of_the_same_drive(void **state)
{
    struct inquiry inquiry = {0};

    assert_false(add_reading(*state, &inquiry, 1, ""));
    assert_false(add_reading(*state, &inquiry, 1, "9999999999999999"));
    assert_false(add_reading(*state, &inquiry, 2, ""));
    assert_true(add_reading(*state, &inquiry, 2, ""));
    assert_int_equal(inquiry.difference.discord, DISCORD_ALTERED);

    inquiry = (struct inquiry){0};
    assert_false(add_reading(*state, &inquiry, 1, ""));
    assert_true(add_reading(*state, &inquiry, 77, ""));
    assert_int_equal(inquiry.difference.discord, DISCORD_NONE);
}

static void only_refusals_make_a_document_unreadable(void **state)
{
    const struct ledger *ledger = &((struct bench *)*state)->ledger;
    const struct reply silence = {OUTCOME_UNKNOWN}, refusal = {OUTCOME_UNKNOWN, {BLAME_DEVICE}};
    const struct check check = {.number = LAST};
    struct inquiry inquiry = {0};

    for (int i = 0; i < 100; i++)
        assert_false(inquiry_add(&inquiry, &check, &silence, ledger, true));
    for (int i = 1; i <= 5; i++)
        assert_int_equal(inquiry_add(&inquiry, &check, &refusal, ledger, true), i == 5);
    assert_false(inquiry_add(&inquiry, &check, &refusal, ledger, false));
    assert_int_equal(inquiry.difference.discord, DISCORD_UNREADABLE);

    /* Beyond the last a refusal is the right answer. */
    assert_true(inquiry_add(&inquiry, &(struct check){LAST + 1, 77, 1}, &refusal, ledger, false));
    assert_int_equal(inquiry.difference.discord, DISCORD_MISSING);
}

static void reads_keep_to_their_share_of_a_drive_and_of_a_node(void **state)
{
    (void)state;
    assert_int_equal(reconciliation_rest_ms(50, true, 1), 950);
    assert_int_equal(reconciliation_rest_ms(50, false, 1), 50);
    assert_int_equal(reconciliation_rest_ms(50, true, 4480), 8960);
}

/* The slot's part */

static enum slot_action errand(struct bench *b, bool needs_status)
{
    return give(b, (struct slot_event){.kind = SLOT_ERRAND, .errand = {3, needs_status}});
}

static void an_errand_comes_between_two_receipts(void **state)
{
    struct bench *b = forming(state);

    EXPECT(CARRY_ON, errand(b, false));
    EXPECT(RECORD, told(b, ours(b, LAST + 1)));
    EXPECT(LOOK, recorded(b, LIFE_FORMED, true));
    EXPECT(RECORD, told(b, ours(b, 3)));
    EXPECT(FORM, recorded(b, LIFE_NONE, true));
}

static void an_errand_waits_until_a_doubt_is_settled(void **state)
{
    struct bench *b = fenced(state, BLAME_LINK);

    EXPECT(CARRY_ON, errand(b, false));
    EXPECT(RECORD, nothing_new(b));
    EXPECT(REST, recorded(b, LIFE_NOT_FORMED, true));
    EXPECT(STATUS, just(b, SLOT_TIMER));
    EXPECT(LOOK, done(b));
}

static void an_errand_that_fails_does_not_stop_the_slot(void **state)
{
    struct bench *b = *state;

    EXPECT(STATUS, just(b, SLOT_STORED));
    EXPECT(RECORD, done(b));
    EXPECT(IDLE, recorded(b, LIFE_NONE, false));
    EXPECT(STATUS, errand(b, true));
    EXPECT(LOOK, done(b));
    EXPECT(STATUS, failed(b, BLAME_DEVICE));
    EXPECT(RECORD, done(b));
    assert_int_equal(b->slot.condition.health, HEALTH_READY);
    EXPECT(FORM, recorded(b, LIFE_NONE, true));
}

static void errands_do_not_put_off_the_audit_and_a_blocked_slot_runs_none(void **state)
{
    struct bench *b = *state;

    EXPECT(STATUS, just(b, SLOT_STORED));
    EXPECT(RECORD, done(b));
    EXPECT(IDLE, recorded(b, LIFE_NONE, false));
    EXPECT(LOOK, errand(b, false));
    b->now_ms += b->policy.audit_ms;
    EXPECT(STATUS, told(b, ours(b, 3)));
    b->drive.last_number--;
    EXPECT(RECORD, done(b));
    EXPECT(PARKED, recorded(b, LIFE_NONE, false));
    EXPECT(CARRY_ON, errand(b, false));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(with_time_enough_each_number_since_first_contact_is_read_once),
        TEST(a_busy_drive_is_sampled_within_its_time_and_no_report_is_skipped),
        TEST(what_was_skipped_is_counted_until_it_has_been_caught_up_on),
        TEST(a_difference_makes_the_pass_whole),
        TEST(old_numbers_come_round_and_the_last_is_always_read_again),
        TEST(both_claims_to_a_number_are_checked_even_in_a_sample),
        TEST(a_pass_is_due_a_period_after_the_last_whatever_the_clock_did),
        TEST(a_difference_needs_two_equal_readings_of_the_same_drive),
        TEST(only_refusals_make_a_document_unreadable),
        TEST(reads_keep_to_their_share_of_a_drive_and_of_a_node),
        TEST(an_errand_comes_between_two_receipts),
        TEST(an_errand_waits_until_a_doubt_is_settled),
        TEST(an_errand_that_fails_does_not_stop_the_slot),
        TEST(errands_do_not_put_off_the_audit_and_a_blocked_slot_runs_none),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
