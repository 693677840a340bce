/* What an answer means, and what the relay's pace makes of it. */
#include "unit.h"

#include "delivery/poster.h"

enum { WIDTH = 4 };

static const struct landing delivered = {RECEPTION_DELIVERED}, failed = {RECEPTION_FAILED},
                            refused = {RECEPTION_REFUSED}, unreached = {RECEPTION_UNREACHED};

static struct landing judge(int status, const char *retry_after)
{
    static struct error reason;
    const int64_t unix_ms = 784111777000; /* Sun, 06 Nov 1994 08:49:37 GMT */

    return poster_judge(&(struct http_result){HTTP_ANSWERED, status, .retry_after = retry_after},
                        unix_ms, &reason);
}

static void only_a_2xx_is_a_delivery_and_only_some_failures_may_pass(void **state)
{
    for (int status = 200; status < 600; status++) {
        enum reception reception = judge(status, NULL).reception;

        assert_int_equal(reception == RECEPTION_DELIVERED, status < 300);
        assert_int_equal(reception == RECEPTION_FAILED,
                         status >= 500 || status == 408 || status == 425 || status == 429);
    }
}

static void retry_after_is_seconds_or_a_date_and_an_hour_at_most(void **state)
{
    assert_int_equal(judge(429, "7").retry_after_ms, 7000);
    assert_int_equal(judge(503, "Sun, 06 Nov 1994 08:50:37 GMT").retry_after_ms, 60000);
    assert_int_equal(judge(503, "Sun, 06 Nov 1994 08:00:00 GMT").retry_after_ms, 0);
    assert_int_equal(judge(500, "9223372036854775807").retry_after_ms, 3600000);
    assert_int_equal(judge(429, "-5").retry_after_ms, 0);
    assert_int_equal(judge(429, "soon").retry_after_ms, 0);
    assert_true(judge(429, NULL).is_overloaded && judge(503, "1").is_overloaded);
    assert_false(judge(503, NULL).is_overloaded || judge(500, "1").is_overloaded);
}

static void one_event_that_always_fails_never_takes_its_sink_down(void **state)
{
    struct pace pace = pace_new(WIDTH, HOUR_MS);

    for (int attempt = 0; attempt < 100; attempt++)
        pace_note(&pace, &failed, attempt > 0, 0, 0);
    assert_false(pace_is_down(&pace));
    assert_int_equal(pace.width, WIDTH);
}

static void different_events_do_unless_it_answers_in_between(void **state)
{
    struct pace pace = pace_new(WIDTH, HOUR_MS);

    for (int i = 1; i < 2 * PACE_STREAK_MAX; i++)
        pace_note(&pace, i == PACE_STREAK_MAX ? &refused : &failed, false, 0, 0);
    assert_false(pace_is_down(&pace));
    pace_note(&pace, &failed, false, 0, 0);
    assert_true(pace_is_down(&pace));
}

static void rests_double_once_for_each_round_and_the_return_is_gradual(void **state)
{
    struct pace pace = pace_new(WIDTH, HOUR_MS);

    for (int64_t rest_ms = 200; rest_ms < 4L * PACE_REST_MAX_MS; rest_ms *= 2) {
        int64_t now_ms = pace.rest_until_ms;

        for (int together = 0; together < WIDTH; together++)
            pace_note(&pace, &unreached, false, now_ms, 0);
        assert_int_equal(pace.rest_until_ms - now_ms, lesser(rest_ms, PACE_REST_MAX_MS));
    }
    for (int64_t successes = 0; successes < 2L * WIDTH; successes++) {
        assert_int_equal(pace.width, lesser(1 + successes, WIDTH));
        pace_note(&pace, &delivered, false, pace.rest_until_ms, 0);
        assert_false(pace_is_down(&pace));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_2xx_is_a_delivery_and_only_some_failures_may_pass),
        cmocka_unit_test(retry_after_is_seconds_or_a_date_and_an_hour_at_most),
        cmocka_unit_test(one_event_that_always_fails_never_takes_its_sink_down),
        cmocka_unit_test(different_events_do_unless_it_answers_in_between),
        cmocka_unit_test(rests_double_once_for_each_round_and_the_return_is_gradual),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
