#include "core/wear.h"
#include "unit.h"

static const int64_t day_s = 86400, day_ms = 86400000, now_s = 1800000000, now_ms = 1800000000000;

/* 50,000 documents, of which 7,000 in the last week, and a year to live. */
static struct wear sound(void)
{
    return (struct wear){.checked_ms = now_ms,
                         .last_number = 50000,
                         .expires_s = now_s + 365 * day_s,
                         .clock_s = now_s,
                         .pace_number = 43000,
                         .pace_ms = now_ms - 7 * day_ms};
}

static bool calls_for(struct wear wear, enum reason kind)
{
    return wear_calls_for(&wear, &POLICY_DEFAULT, kind);
}

static int64_t days_left(struct wear wear)
{
    return wear_forecast(&wear, &POLICY_DEFAULT).days_left;
}

static void the_forecast_is_of_whichever_ends_first(void **state)
{
    struct wear wear = sound();
    struct forecast forecast = wear_forecast(&wear, &POLICY_DEFAULT);

    assert_int_equal(forecast.documents_left, 200000);
    assert_int_equal(forecast.documents_a_day, 1000);
    assert_int_equal(forecast.days_left, 200);
    wear.expires_s = now_s + 10 * day_s + 1;
    assert_int_equal(days_left(wear), 10);
    wear.clock_s += 20 * day_s;
    assert_int_equal(days_left(wear), 0);
    wear = sound();
    wear.last_number = 300000;
    assert_int_equal(days_left(wear), 0);
}

static void a_short_or_backward_stretch_foretells_nothing(void **state)
{
    struct wear wear = sound();

    wear.pace_ms = now_ms - HOUR_MS + 1;
    assert_int_equal(days_left(wear), 365);
    wear.pace_ms = now_ms + day_ms;
    wear.expires_s = 0;
    assert_int_equal(wear_forecast(&wear, &POLICY_DEFAULT).documents_a_day, -1);
    assert_int_equal(days_left(wear), -1);
    assert_false(calls_for(wear, REASON_DRIVE_ENDING));
    wear = sound();
    wear.pace_number = wear.last_number + 1;
    assert_int_equal(days_left(wear), 365);
}

static void an_end_is_announced_by_the_forecast_or_by_the_drive(void **state)
{
    struct wear wear = sound();

    wear.expires_s = now_s + 30 * day_s;
    wear.warnings = WARNING_REPLACE_SOON;
    assert_false(calls_for(wear, REASON_DRIVE_ENDING));
    wear.expires_s--;
    assert_true(calls_for(wear, REASON_DRIVE_ENDING));
    wear.expires_s = 0;
    assert_true(calls_for(wear, REASON_DRIVE_ENDING));
    wear = sound();
    wear.warnings = WARNING_MEMORY;
    assert_true(calls_for(wear, REASON_DRIVE_ENDING));
    wear = sound();
    wear.pace_number = wear.last_number = 247500;
    assert_true(calls_for(wear, REASON_DRIVE_ENDING));
}

static void a_backlog_counts_after_a_day_and_a_clock_after_five_minutes(void **state)
{
    struct wear wear = sound();

    wear.ofd_backlog = 5;
    assert_false(calls_for(wear, REASON_OFD_BACKLOG));
    wear.ofd_oldest_s = now_s - day_s + 1;
    assert_false(calls_for(wear, REASON_OFD_BACKLOG));
    wear.ofd_oldest_s--;
    assert_true(calls_for(wear, REASON_OFD_BACKLOG));

    wear.clock_s = now_s - 300;
    assert_false(calls_for(wear, REASON_CLOCK_DRIFT));
    wear.clock_s--;
    assert_true(calls_for(wear, REASON_CLOCK_DRIFT));
    assert_int_equal(wear_drift_s(&wear), -301);
    wear.clock_s = 0;
    assert_false(calls_for(wear, REASON_CLOCK_DRIFT));
}

static void a_drive_is_spent_before_it_would_fail(void **state)
{
    struct drive_status status = {.expires_s = now_s + day_s};

    assert_false(wear_is_spent(&status, 249989, now_ms, &POLICY_DEFAULT));
    assert_true(wear_is_spent(&status, 249990, now_ms, &POLICY_DEFAULT));
    assert_true(wear_is_spent(&status, 1, now_ms + 1000, &POLICY_DEFAULT));
    status.clock_s = now_s;
    assert_false(wear_is_spent(&status, 1, now_ms + 2 * day_ms, &POLICY_DEFAULT));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_forecast_is_of_whichever_ends_first),
        cmocka_unit_test(a_short_or_backward_stretch_foretells_nothing),
        cmocka_unit_test(an_end_is_announced_by_the_forecast_or_by_the_drive),
        cmocka_unit_test(a_backlog_counts_after_a_day_and_a_clock_after_five_minutes),
        cmocka_unit_test(a_drive_is_spent_before_it_would_fail),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
