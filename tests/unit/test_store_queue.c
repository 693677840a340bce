/* A receipt's way through the store: accepted, held, claimed and given its verdict. */
#include "store_bench.h"

#include "store/waits.h"

static void a_key_is_taken_once_and_for_ever(void **state)
{
    struct bench *b = *state;
    struct accept_job *first = submit(b, "main", "1", tea), *second = submit(b, "main", "1", tea);
    struct accept_job *elsewhere = submit(b, "other", "1", tea);

    store_drain(b->store);
    assert_int_equal(first->offers->result, OFFER_CREATED);
    assert_int_equal(second->offers->result, OFFER_REPEAT);
    assert_int_equal(elsewhere->offers->result, OFFER_CREATED);
    reopen(b);
    assert_int_equal(offer(b, "1", tea), OFFER_REPEAT);
    assert_int_equal(offer(b, "1", (struct specimen){.name = "coffee"}), OFFER_CONFLICT);
    assert_int_equal(ask(b, "SELECT count(*) FROM queue"), 2);
}

static void an_id_tells_where_the_pool_ends(void **state)
{
    struct bench *b = *state;
    struct uuid first = store_receipt_id(b->store, "ab", "c");
    struct uuid second = store_receipt_id(b->store, "a", "bc");

    assert_memory_not_equal(&first, &second, sizeof first);
}

static void a_late_verdict_changes_nothing_and_is_recorded(void **state)
{
    struct bench *b = *state;

    offer(b, "1", tea);
    assert_int_equal(claim(b, 0, LIFE_NONE), 1);
    struct ledger stalled = b->hands[0].ledger;
    assert_int_equal(claim(b, 0, LIFE_NOT_FORMED), 1);

    b->hands[0].ledger = stalled;
    assert_false(record(b, 0, LIFE_NOT_FORMED, true));
    assert_int_equal(ask(b, "SELECT state FROM receipts"), STATE_SENT);
    assert_int_equal(ask(b, "SELECT count(*) FROM queue"), 0);
    assert_int_equal(ask(b, "SELECT count(*) FROM events WHERE kind = 4"), 1);
}

static void each_change_has_its_event_and_is_counted(void **state)
{
    struct bench *b = *state;

    offer(b, "1", tea);
    offer(b, "2", tea);
    assert_int_equal(claim(b, 0, LIFE_NONE), 1);
    assert_int_equal(claim(b, 0, LIFE_NOT_SENT), 1);
    assert_true(record(b, 0, LIFE_UNSETTLED, false));
    assert_int_equal(ask(b, "SELECT count(*) FROM reviews WHERE closed_ms IS NULL"), 1);
    assert_int_equal(claim(b, 0, LIFE_FORMED), 2);
    assert_int_equal(ask(b, "SELECT count(*) FROM reviews WHERE closed_ms IS NULL"), 0);

    assert_int_equal(ask(b, "SELECT sum(version) FROM receipts"), 8);
    assert_int_equal(ask(b, "SELECT count(*) FROM events WHERE kind = 0"), 8);
    assert_memory_equal(store_pool(b->store, "main")->receipts,
                        ((int64_t[STATE_COUNT]){[STATE_SENT] = 1, [STATE_DONE] = 1}),
                        sizeof(int64_t[STATE_COUNT]));
    assert_int_equal(b->notices[NOTICE_FINAL], 1);
}

static void a_slot_takes_the_oldest_that_it_can_form(void **state)
{
    struct bench *b = *state;

    offer(b, "1", (struct specimen){.needs_format_12 = true});
    offer(b, "2", tea);
    offer(b, "3", (struct specimen){.needs_format_12 = true});
    offer(b, "4", tea);
    store_drain(b->store);
    assert_int_equal(store_pool(b->store, "main")->formats, FORMAT_ANY);
    assert_int_equal(claim(b, 2, LIFE_NONE), 2);
    assert_int_equal(claim(b, 0, LIFE_NONE), 1);
    assert_int_equal(claim(b, 2, LIFE_FORMED), 4);
    assert_int_equal(claim(b, 2, LIFE_FORMED), 0);
    assert_int_equal(claim(b, 1, LIFE_NONE), 3);
}

static void a_refused_receipt_is_left_to_another_drive_for_a_while(void **state)
{
    struct bench *b = *state;

    offer(b, "1", tea);
    offer(b, "2", tea);
    assert_int_equal(claim(b, 0, LIFE_NONE), 1);
    assert_int_equal(claim(b, 0, LIFE_REFUSED), 2);
    assert_int_equal(claim(b, 0, LIFE_REFUSED), 0);
    assert_int_equal(claim(b, 1, LIFE_NONE), 1);
    b->now_ms += MINUTE_MS;
    assert_int_equal(claim(b, 0, LIFE_NONE), 2);
}

/* Returns what the next sweep has seen. */
static int64_t sweep_after(struct bench *b, int64_t seen_since_ms, int64_t now_ms)
{
    struct sweep_job job = {.job.now_ms = b->now_ms = now_ms, .seen_since_ms = seen_since_ms};

    store_sweep(b->store, &job);
    store_drain(b->store);
    assert_true(job.job.succeeded);
    return job.latest_since_ms;
}

static void sweep_at(struct bench *b, int64_t now_ms)
{
    sweep_after(b, sweep_after(b, 0, now_ms), now_ms);
}

static void assert_held_for_a_minute(struct bench *b, int64_t since_ms)
{
    sweep_at(b, since_ms + MINUTE_MS - 1);
    assert_int_equal(claim(b, 0, LIFE_NONE), 0);
    sweep_at(b, since_ms + MINUTE_MS);
    assert_int_equal(claim(b, 0, LIFE_NONE), 1);
}

static void a_sweep_that_has_stalled_does_not_shorten_a_hold(void **state)
{
    struct bench *b = *state;

    b->now_ms = HOUR_MS;
    b->hold_ms = MINUTE_MS;
    offer(b, "1", tea);
    sweep_after(b, 0, HOUR_MS - 10 * SECOND_MS);
    assert_held_for_a_minute(b, HOUR_MS);
}

static void a_node_whose_clock_is_behind_does_not_shorten_a_hold(void **state)
{
    struct bench *b = *state;
    struct enrolment other = {pools,      COUNT_OF(pools), .node = "other", .settings = "",
                              .token = 7, .generation = 1, .stamp = 7,      .lease_ms = SECOND_MS};

    b->now_ms = HOUR_MS;
    b->hold_ms = MINUTE_MS;
    assert_true(store_enrol(b->store, &other, HOUR_MS, &(struct error){0}));
    offer(b, "1", tea);
    sweep_at(b, MINUTE_MS);
    assert_held_for_a_minute(b, HOUR_MS);
}

static void a_clock_set_back_neither_stretches_a_hold_nor_brings_it_back(void **state)
{
    struct bench *b = *state;

    b->now_ms = (int64_t)10 * HOUR_MS;
    b->hold_ms = MINUTE_MS;
    offer(b, "1", tea);
    sweep_at(b, HOUR_MS);
    assert_int_equal(claim(b, 0, LIFE_NONE), 0);
    sweep_at(b, HOUR_MS + MINUTE_MS);
    assert_int_equal(claim(b, 0, LIFE_NONE), 1);
    assert_int_equal(claim(b, 0, LIFE_NOT_FORMED), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_key_is_taken_once_and_for_ever),
        TEST(an_id_tells_where_the_pool_ends),
        TEST(a_late_verdict_changes_nothing_and_is_recorded),
        TEST(each_change_has_its_event_and_is_counted),
        TEST(a_slot_takes_the_oldest_that_it_can_form),
        TEST(a_refused_receipt_is_left_to_another_drive_for_a_while),
        TEST(a_sweep_that_has_stalled_does_not_shorten_a_hold),
        TEST(a_node_whose_clock_is_behind_does_not_shorten_a_hold),
        TEST(a_clock_set_back_neither_stretches_a_hold_nor_brings_it_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
