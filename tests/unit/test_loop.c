#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "net/loop_private.h"
#include "peer.h"

struct probe {
    struct loop *loop;
    struct timer *timer;
    struct watch *watch;
    int calls;
};

static time_t suspended_s;

int clock_gettime(clockid_t clock, struct timespec *time) /* NOLINT(readability-*) */
{
    int result = (int)syscall(SYS_clock_gettime, clock, time);

    time->tv_sec += clock == CLOCK_BOOTTIME ? suspended_s : 0;
    return result;
}

static void count(void *context)
{
    ((struct probe *)context)->calls++;
}

static void restart(void *context)
{
    count(context);
    timer_start(((struct probe *)context)->timer, 0);
}

static void free_both(void *context)
{
    struct probe *probe = context;

    count(probe);
    timer_free(probe->timer);
    watch_free(probe->watch);
}

static int set_up(void **state)
{
    struct probe *probe = *state = test_calloc(1, sizeof *probe);

    probe->loop = loop_new();
    return 0;
}

static int tear_down(void **state)
{
    loop_free(((struct probe *)*state)->loop);
    test_free(*state);
    return 0;
}

static void a_timer_fires_once_and_never_before_its_deadline(void **state)
{
    struct probe *probe = *state;
    struct timer *timer = timer_new(probe->loop, count, probe);

    for (int delay_ms = -1, calls = 0; delay_ms < 12; delay_ms++, calls++) {
        int64_t deadline_ms = loop_now_ms(probe->loop) + delay_ms;

        timer_start(timer, delay_ms);
        assert_int_equal(probe->calls, calls);
        PEER_WAIT(probe->loop, probe->calls > calls);
        assert_true(loop_now_ms(probe->loop) >= deadline_ms);
    }
    peer_run_for(probe->loop, 20);
    assert_int_equal(probe->calls, 13);
    timer_free(timer);
}

static void a_start_is_undone_by_a_stop_or_another_start(void **state)
{
    struct probe *probe = *state;
    struct timer *timer = timer_new(probe->loop, count, probe);

    timer_start(timer, 0);
    timer_stop(timer);
    peer_run_for(probe->loop, 5);
    timer_start(timer, 0);
    timer_start(timer, INT64_MAX);
    peer_run_for(probe->loop, 5);
    assert_int_equal(probe->calls, 0);
    timer_free(timer);
}

static void only_the_last_of_many_starts_counts(void **state)
{
    static const int64_t delays_ms[][2] = {{1, 30}, {3600000, 5}, {5, 5}};
    struct probe *probe = *state;
    struct timer *timer = timer_new(probe->loop, count, probe);

    for (int i = 0; i < 3 * (int)COUNT_OF(delays_ms); i++) {
        int64_t deadline_ms = loop_now_ms(probe->loop) + delays_ms[i / 3][1];

        timer_start(timer, delays_ms[i / 3][0]);
        if (i % 3 == 1)
            timer_stop(timer);
        if (i % 3 == 2)
            timer_fire(timer);
        timer_start(timer, delays_ms[i / 3][1]);
        PEER_WAIT(probe->loop, probe->calls > i);
        assert_true(loop_now_ms(probe->loop) >= deadline_ms);
    }
    timer_start(timer, 1);
    timer_fire(timer);
    PEER_WAIT(probe->loop, probe->calls > 9);
    peer_run_for(probe->loop, 20);
    assert_int_equal(probe->calls, 10);
    timer_free(timer);
}

static void a_start_from_before_a_suspend_does_not_hold_up_a_later_one(void **state)
{
    struct probe *probe = *state;
    struct timer *timer = timer_new(probe->loop, count, probe);

    timer_start(timer, 3600050);
    suspended_s += 3600;
    timer_start(timer, 60);
    PEER_WAIT(probe->loop, probe->calls == 1);
    timer_free(timer);
}

static void a_timer_that_restarts_itself_starves_nothing(void **state)
{
    struct probe *probe = *state;

    probe->timer = timer_new(probe->loop, restart, probe);
    timer_start(probe->timer, 0);
    PEER_WAIT(probe->loop, probe->calls > 100);
    timer_free(probe->timer);
}

static void a_callback_may_free_its_own_timer(void **state)
{
    struct probe *probe = *state;

    probe->timer = timer_new(probe->loop, free_both, probe);
    timer_start(probe->timer, 1);
    PEER_WAIT(probe->loop, probe->calls == 1);
}

static void a_watch_sees_a_descriptor_whose_number_was_just_reused(void **state)
{
    struct probe *probe = *state;
    int ends[2];

    for (int round = 0; round < 3; round++) {
        assert_int_equal(pipe(ends), 0);
        probe->watch = watch_readable(probe->loop, ends[0], free_both, probe);
        peer_run_for(probe->loop, 0);
        watch_free(probe->watch);
        close(ends[0]);
        close(ends[1]);

        assert_int_equal(pipe(ends), 0);
        probe->watch = watch_readable(probe->loop, ends[0], free_both, probe);
        peer_run_for(probe->loop, 0);
        assert_int_equal(probe->calls, round);
        assert_int_equal(write(ends[1], "", 1), 1);
        PEER_WAIT(probe->loop, probe->calls > round);
        close(ends[0]);
        close(ends[1]);
    }
}

static void a_watch_sees_each_signal(void **state)
{
    struct probe *probe = *state;
    struct watch *watch = watch_signal(probe->loop, SIGHUP, count, probe);

    assert_int_equal(raise(SIGPIPE), 0);
    for (int round = 1; round < 3; round++) {
        assert_int_equal(raise(SIGHUP), 0);
        PEER_WAIT(probe->loop, probe->calls == round);
    }
    watch_free(watch);
}

static void chance_covers_its_range_and_ids_do_not_repeat(void **state)
{
    struct loop *loop = ((struct probe *)*state)->loop;
    struct uuid ids[1000];
    unsigned seen = 0;

    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        seen |= 1u << loop_random_below(loop, 7);
        ids[i] = loop_random_uuid(loop);
        for (size_t j = 0; j < i; j++)
            assert_true(memcmp(&ids[i], &ids[j], sizeof ids[0]) != 0);
    }
    assert_int_equal(seen, 0x7F);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_timer_fires_once_and_never_before_its_deadline),
        TEST(a_start_is_undone_by_a_stop_or_another_start),
        TEST(only_the_last_of_many_starts_counts),
        TEST(a_start_from_before_a_suspend_does_not_hold_up_a_later_one),
        TEST(a_timer_that_restarts_itself_starves_nothing),
        TEST(a_callback_may_free_its_own_timer),
        TEST(a_watch_sees_a_descriptor_whose_number_was_just_reused),
        TEST(a_watch_sees_each_signal),
        TEST(chance_covers_its_range_and_ids_do_not_repeat),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
