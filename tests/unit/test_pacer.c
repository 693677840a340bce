#include "unit.h"

#include <stdlib.h>

#include "drivers/pacer.h"

/* A device in simulated time. Each job takes `latency_ms`, give or take `spread` percent. */
struct run {
    double polls; /* a job */
    double busy;  /* the share of the time in which the device worked */
};

struct tally {
    int64_t jobs, polls, worked_us, spent_us;
};

static int64_t late_ms; /* how long after its time each poll goes out */

static void run_job(struct pacer *pacer, int64_t latency_us, struct tally *tally)
{
    int64_t pending_ms, polled_ms = -1;

    do {
        pending_ms = polled_ms;
        polled_ms = pacer_next_ms(pacer, pending_ms) + late_ms;
        pacer_note_lateness(pacer, late_ms);
        assert_true(polled_ms > pending_ms);
        tally->polls++;
    } while (polled_ms * 1000 < latency_us);
    pacer_learn(pacer, pending_ms, polled_ms);
    tally->jobs++;
    tally->worked_us += latency_us;
    tally->spent_us += polled_ms * 1000;
}

/* Averages over a rack of slots, each of which starts as `*start` and leaves it as the last did. */
static struct run run_rack(struct pacer *start, int jobs, int64_t latency_ms, int64_t spread)
{
    unsigned short seed[3] = {1, 2, 3};
    struct tally tally = {0};
    struct pacer pacer;

    for (int slot = 0; slot < 112; slot++) {
        pacer = *start;
        for (int i = 0; i < jobs; i++) {
            int64_t jitter = nrand48(seed) % (20 * spread + 1) - 10 * spread;

            run_job(&pacer, latency_ms * (1000 + jitter), &tally);
        }
    }
    *start = pacer;

    struct run run = {(double)tally.polls / (double)tally.jobs,
                      tally.spent_us == 0 ? 1 : (double)tally.worked_us / (double)tally.spent_us};
    print_message("%4d jobs of %5d ms ± %2d%%: %5.2f polls, %.2f%% busy\n", jobs, (int)latency_ms,
                  (int)spread, run.polls, 100 * run.busy);
    return run;
}

static void expect(struct run run, double polls_most, double busy_least)
{
    assert_true(run.polls <= polls_most);
    assert_true(run.busy >= busy_least);
}

static struct pacer settled(int64_t latency_ms)
{
    struct pacer pacer = pacer_new();

    run_rack(&pacer, 40, latency_ms, 10);
    return pacer;
}

static void a_typical_drive_stays_busy_with_few_polls(void **state)
{
    static const struct {
        int jobs;
        double polls_most;
    } runs[] = {{1, 10}, {3, 7}, {10, 6}, {30, 6}, {1000, 5.6}};

    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        struct pacer pacer = pacer_new();

        expect(run_rack(&pacer, runs[i].jobs, 700, 10), runs[i].polls_most, 0.9865);
    }
}

static void an_instant_device_is_polled_once_and_at_once(void **state)
{
    struct pacer pacer = pacer_new();

    for (int i = 0; i < 100; i++) {
        assert_int_equal(pacer_next_ms(&pacer, -1), 0);
        pacer_learn(&pacer, -1, i % 3); /* a busy loop sends some polls late */
    }
}

static void other_paces_are_learned_from_the_start(void **state)
{
    static const int64_t latencies_ms[] = {200, 400, 1000, 3000};

    for (size_t i = 0; i < COUNT_OF(latencies_ms); i++) {
        struct pacer pacer = pacer_new();

        run_rack(&pacer, 3, latencies_ms[i], 10);
        expect(run_rack(&pacer, 20, latencies_ms[i], 10), 7, 0.975);
    }
}

static void any_spread_takes_few_polls(void **state)
{
    struct pacer steady = pacer_new(), erratic = pacer_new();

    expect(run_rack(&steady, 200, 700, 0), 6, 0.99);
    expect(run_rack(&erratic, 200, 700, 50), 7, 0.92);
}

static void a_change_of_pace_is_followed_within_a_few_jobs(void **state)
{
    static const int64_t changes_ms[][2] = {{700, 50}, {700, 3000}, {3000, 700}, {0, 700},
                                            {50, 700}, {700, 500},  {700, 900}};

    for (size_t i = 0; i < COUNT_OF(changes_ms); i++) {
        struct pacer pacer = settled(changes_ms[i][0]);

        run_rack(&pacer, 5, changes_ms[i][1], 10);
        expect(run_rack(&pacer, 20, changes_ms[i][1], 10), 8, 0.96);
    }

    struct pacer pacer = settled(700);
    run_rack(&pacer, 3, 0, 0);
    expect(run_rack(&pacer, 20, 0, 0), 1, 1);
}

static void one_stall_costs_little(void **state)
{
    struct pacer pacer = settled(700), instant = settled(0);

    expect(run_rack(&pacer, 1, 10000, 0), 45, 0.95);
    expect(run_rack(&pacer, 10, 700, 10), 6, 0.985);
    run_rack(&instant, 1, 10000, 0);
    expect(run_rack(&instant, 10, 0, 0), 1, 1);
}

static void polls_are_rare_only_while_they_go_out_late(void **state)
{
    struct pacer pacer = settled(700);

    late_ms = 4;
    expect(run_rack(&pacer, 100, 700, 10), 6, 0.985);
    late_ms = 12;
    run_rack(&pacer, 3, 700, 10);
    expect(run_rack(&pacer, 1000, 700, 10), 1.7, 0.93); /* half a step and the lateness: 47 ms */
    late_ms = 0;
    run_rack(&pacer, 10, 700, 10);
    expect(run_rack(&pacer, 30, 700, 10), 6, 0.985);
}

static void rare_polls_still_follow_the_pace(void **state)
{
    static const int64_t latencies_ms[] = {300, 700, 1000, 3000};

    late_ms = 12;
    for (size_t i = 0; i < COUNT_OF(latencies_ms); i++) {
        struct pacer fresh = pacer_new(), changed = settled(700);

        run_rack(&fresh, 20, latencies_ms[i], 10);
        expect(run_rack(&fresh, 200, latencies_ms[i], 10), 3, 0.9);
        run_rack(&changed, 30, latencies_ms[i], 10);
        expect(run_rack(&changed, 200, latencies_ms[i], 10), 3, 0.9);
    }
    late_ms = 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_typical_drive_stays_busy_with_few_polls),
        cmocka_unit_test(an_instant_device_is_polled_once_and_at_once),
        cmocka_unit_test(other_paces_are_learned_from_the_start),
        cmocka_unit_test(any_spread_takes_few_polls),
        cmocka_unit_test(a_change_of_pace_is_followed_within_a_few_jobs),
        cmocka_unit_test(one_stall_costs_little),
        cmocka_unit_test(polls_are_rare_only_while_they_go_out_late),
        cmocka_unit_test(rare_polls_still_follow_the_pace),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
