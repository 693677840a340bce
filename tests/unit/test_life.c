#include "core/life.h"
#include "unit.h"

enum { ATTEMPTS_MAX = 3 };

/* Each input comes from another drive. */
static struct life after(const enum life_input *inputs)
{
    struct life life = LIFE_ACCEPTED;

    for (int64_t drive = 1; *inputs != LIFE_NONE; inputs++, drive++)
        assert_true(life_apply(&life, *inputs, drive, ATTEMPTS_MAX));
    return life;
}

#define AFTER(...) after((const enum life_input[]){__VA_ARGS__, LIFE_NONE})

static void an_attempt_that_no_receipt_could_have_passed_is_not_counted(void **state)
{
    struct life life = LIFE_ACCEPTED;

    for (int i = 0; i < 2 * ATTEMPTS_MAX; i++) {
        assert_true(life_apply(&life, LIFE_CLAIMED, 1, ATTEMPTS_MAX));
        assert_true(life_apply(&life, i % 2 ? LIFE_NOT_SENT : LIFE_TURNED_AWAY, 1, ATTEMPTS_MAX));
    }
    assert_int_equal(life.state, STATE_QUEUED);
    assert_int_equal(life.version, 1 + 4 * ATTEMPTS_MAX);
}

static void a_poison_receipt_goes_to_review_and_an_operator_decides(void **state)
{
    struct life poison = AFTER(LIFE_CLAIMED, LIFE_NOT_FORMED, LIFE_CLAIMED, LIFE_NOT_FORMED,
                               LIFE_CLAIMED, LIFE_NOT_FORMED);
    struct life retried = poison, rejected = poison;

    assert_int_equal(poison.state, STATE_REVIEW);
    assert_false(life_in_doubt(&poison));
    assert_true(life_apply(&retried, LIFE_RETRY, 1, ATTEMPTS_MAX));
    assert_int_equal(retried.state, STATE_QUEUED);
    assert_int_equal(retried.attempts, 0);
    assert_true(life_apply(&rejected, LIFE_REJECT, 1, ATTEMPTS_MAX));
    assert_int_equal(rejected.state, STATE_FAILED);
}

static void a_refusal_needs_a_second_opinion_where_there_is_one(void **state)
{
    assert_int_equal(AFTER(LIFE_CLAIMED, LIFE_REFUSED).state, STATE_QUEUED);
    assert_int_equal(AFTER(LIFE_CLAIMED, LIFE_REFUSED, LIFE_CLAIMED, LIFE_REFUSED).state,
                     STATE_FAILED);
    assert_int_equal(AFTER(LIFE_CLAIMED, LIFE_REFUSED, LIFE_CLAIMED, LIFE_FORMED).state,
                     STATE_DONE);
    assert_int_equal(AFTER(LIFE_CLAIMED, LIFE_REFUSED_ALONE).state, STATE_FAILED);

    struct life life = AFTER(LIFE_CLAIMED, LIFE_REFUSED, LIFE_CLAIMED);
    assert_true(life_apply(&life, LIFE_REFUSED, life.refused_by, ATTEMPTS_MAX));
    assert_int_equal(life.state, STATE_QUEUED);
}

static void late_evidence_ends_a_review(void **state)
{
    assert_int_equal(AFTER(LIFE_CLAIMED, LIFE_UNSETTLED, LIFE_FORMED).state, STATE_DONE);
    assert_int_equal(AFTER(LIFE_CLAIMED, LIFE_UNSETTLED, LIFE_NOT_FORMED).state, STATE_QUEUED);
}

/* Walks every sequence of inputs, knowing by itself whether a document may exist. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than `depth` */
static void explore(struct life life, bool has_attempt, bool may_exist, int depth)
{
    for (int input = LIFE_NONE; depth > 0 && input <= LIFE_REJECT; input++) {
        bool ends_attempt =
            (input >= LIFE_FORMED && input <= LIFE_RECALLED) || input == LIFE_WRITTEN_OFF;
        struct life next = life;

        assert_int_equal(life_can_cancel(&life),
                         !may_exist && life.state != STATE_DONE && life.state != STATE_FAILED);
        if (!life_apply(&next, (enum life_input)input, 1, ATTEMPTS_MAX)) {
            assert_memory_equal(&next, &life, sizeof life);
            continue;
        }
        assert_false(state_is_final(life.state));
        assert_int_equal(next.version, life.version + 1);
        assert_int_equal(ends_attempt, has_attempt);
        assert_int_equal(next.state == STATE_DONE, input == LIFE_FORMED || input == LIFE_FOUND);
        if (may_exist && !has_attempt)
            assert_true(input == LIFE_FOUND || input == LIFE_RETRY || input == LIFE_REJECT);

        bool next_has_attempt = input == LIFE_CLAIMED || input == LIFE_UNSETTLED;
        assert_int_equal(life_in_doubt(&next), next_has_attempt);
        explore(next, next_has_attempt,
                next_has_attempt || input == LIFE_MAYBE_FORMED || input == LIFE_WRITTEN_OFF,
                depth - 1);
    }
}

static void only_its_drive_moves_a_receipt_in_doubt_and_nothing_moves_a_final_one(void **state)
{
    explore(LIFE_ACCEPTED, false, false, 12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_attempt_that_no_receipt_could_have_passed_is_not_counted),
        cmocka_unit_test(a_poison_receipt_goes_to_review_and_an_operator_decides),
        cmocka_unit_test(a_refusal_needs_a_second_opinion_where_there_is_one),
        cmocka_unit_test(late_evidence_ends_a_review),
        cmocka_unit_test(only_its_drive_moves_a_receipt_in_doubt_and_nothing_moves_a_final_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
