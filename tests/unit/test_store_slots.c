/* Which drive a slot has, and which changes of the configuration the store takes. */
#include "store_bench.h"

#include "store/decisions.h"

static void a_drive_belongs_to_one_slot_and_keeps_its_number_under_a_new_name(void **state)
{
    struct bench *b = *state;
    struct ledger_job *job = job_of(b, 0);

    b->hands[0].status.last_number = 99;
    job->slot = "new";
    store_attach_drive(b->store, job);
    assert_false(finish(b, 0));

    struct ledger before = b->hands[0].ledger;
    assert_true(
        enrol(b, (struct enrolment){pools, COUNT_OF(pools),
                                    &(struct enrolled_slot){"new", "main", "rack", "at a"}, 1}));
    store_attach_drive(b->store, job);
    assert_true(finish(b, 0));
    assert_int_equal(b->hands[0].ledger.last_number, 10);
    b->hands[0].ledger = before;
    assert_false(record(b, 0, LIFE_NONE, true));
}

static void give_order(struct bench *b, size_t slot, enum slot_order order)
{
    struct order_job job = {{{.now_ms = b->now_ms}, "duty", "planned"}, slots[slot].name, order};

    store_order_slot(b->store, &job);
    store_drain(b->store);
    assert_true(job.decision.job.succeeded && job.decision.result == DECISION_MADE);
}

static void a_drive_seen_before_the_order_to_adopt_is_not_adopted(void **state)
{
    struct bench *b = *state;
    struct hand *hand = &b->hands[0];

    give_order(b, 0, ORDER_RETIRE);
    hand->entry = (struct entry){.last_number = hand->ledger.last_number, .retires = true};
    store_record_entry(b->store, job_of(b, 0));
    assert_true(finish(b, 0));
    assert_int_equal(hand->ledger.mode, MODE_VACANT);

    give_order(b, 0, ORDER_ADOPT);
    for (int looks = 0; looks < 2; looks++) {
        store_attach_drive(b->store, job_of(b, 0));
        assert_true(finish(b, 0));
        assert_int_equal(hand->ledger.drive != 0, looks);
    }
}

static void a_configuration_that_would_orphan_work_is_refused(void **state)
{
    struct bench *b = *state;
    struct enrolled_slot moved = {"a", "main", "rack", "elsewhere"};
    struct enrolled_pool sold = {"main", "123456789047"};

    offer(b, "1", tea);
    claim(b, 0, LIFE_NONE);
    assert_false(enrol(b, (struct enrolment){pools + 1, 1}));
    assert_non_null(strstr(b->error.text, "cannot be dropped"));
    assert_false(enrol(b, (struct enrolment){&sold, 1}));
    assert_non_null(strstr(b->error.text, "INN"));
    assert_false(enrol(b, (struct enrolment){pools, 1, &moved, 1, true}));
    assert_non_null(strstr(b->error.text, "in doubt"));
    assert_int_equal(ask(b, "SELECT count(*) FROM slots"), SLOT_COUNT);
    assert_true(enrol(b, (struct enrolment){pools, 1, slots, 1, true}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_drive_belongs_to_one_slot_and_keeps_its_number_under_a_new_name),
        TEST(a_drive_seen_before_the_order_to_adopt_is_not_adopted),
        TEST(a_configuration_that_would_orphan_work_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
