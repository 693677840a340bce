#include "net/loop.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

#include "base/calendar.h"
#include "base/crypto.h"
#include "base/log.h"
#include "base/memory.h"
#include "net/loop_private.h"
#include "net/resolver.h"
#include "net/tls.h"

#define AT_ONCE_MS INT64_MIN
#define NEVER_MS INT64_MAX

/*
 * Most timers are deadlines that are stopped or put off long before they are due. With thousands,
 * moving each in libevent's heap is dear. So an alarm is left to ring early, and is set again then.
 */
struct timer {
    struct loop *loop;
    struct event *alarm, *bell; /* timer_fire makes the bell, and rings it past the heap */
    int64_t due_ms;
    int64_t alarm_ms; /* by libevent's clock, which stands still while the machine is suspended */
    loop_callback *callback;
    void *context;
};

struct watch {
    struct event *event;
    loop_callback *callback;
    void *context;
};

static void log_library(int severity, const char *message)
{
    if (severity >= EVENT_LOG_WARN)
        log_warning("libevent: %s", message);
}

struct loop *loop_new(void)
{
    struct loop *loop = memory_new(1, sizeof *loop);
    struct event_config *config = event_config_new();
    struct rlimit files;

    CHECK(signal(SIGPIPE, SIG_IGN) != SIG_ERR);
    CHECK(getrlimit(RLIMIT_NOFILE, &files) == 0);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);

    /* With the change list, an event added and removed within one turn costs no system call. */
    CHECK(config != NULL);
    event_config_set_flag(config, EVENT_BASE_FLAG_EPOLL_USE_CHANGELIST);
    event_set_log_callback(log_library);
    loop->events = event_base_new_with_config(config);
    CHECK(loop->events != NULL);
    event_config_free(config);
    loop->resolver = resolver_new(loop);
    return loop;
}

void loop_free(struct loop *loop)
{
    if (loop == NULL)
        return;
    resolver_cancel(loop->resolver);
    /* libevent finishes freeing connections and cancelled queries only in a turn of the loop. */
    event_base_loop(loop->events, EVLOOP_NONBLOCK);
    resolver_free(loop->resolver);
    tls_free_trusts(loop->trusts);
    event_base_free(loop->events);
    free(loop);
}

void loop_run(struct loop *loop)
{
    CHECK(event_base_loop(loop->events, EVLOOP_NO_EXIT_ON_EMPTY) == 0);
}

void loop_stop(struct loop *loop)
{
    /* The turn is finished first, so that answers given in it are written. */
    CHECK(event_base_loopexit(loop->events, NULL) == 0);
}

static int64_t read_clock_ms(clockid_t clock)
{
    struct timespec now;

    CHECK(clock_gettime(clock, &now) == 0);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t loop_now_ms(struct loop *loop)
{
    (void)loop;
    return read_clock_ms(CLOCK_BOOTTIME);
}

int64_t loop_wall_ms(struct loop *loop)
{
    (void)loop;
    return read_clock_ms(CLOCK_REALTIME);
}

/* The generator costs about as much for a page as for 16 bytes. */
static const uint8_t *take_random(struct loop *loop, size_t size)
{
    if (loop->random_left < size) {
        crypto_random(loop->random, sizeof loop->random);
        loop->random_left = sizeof loop->random;
    }
    loop->random_left -= size;
    return loop->random + loop->random_left;
}

struct uuid loop_random_uuid(struct loop *loop)
{
    return uuid_from_random(take_random(loop, sizeof(struct uuid)));
}

uint32_t loop_random_below(struct loop *loop, uint32_t bound)
{
    uint64_t wide;

    CHECK(bound > 0);
    memcpy(&wide, take_random(loop, sizeof wide), sizeof wide);
    return (uint32_t)(wide % bound);
}

static void set_alarm(struct timer *timer, int64_t delay_ms)
{
    int64_t now_ms = read_clock_ms(CLOCK_MONOTONIC);

    if (now_ms < timer->alarm_ms && timer->alarm_ms <= now_ms + delay_ms)
        return;
    timer->alarm_ms = now_ms + delay_ms;
    CHECK(event_add(timer->alarm, &(struct timeval){delay_ms / 1000, delay_ms % 1000 * 1000}) == 0);
}

static void on_ring(evutil_socket_t descriptor, short what, void *context)
{
    struct timer *timer = context;

    (void)descriptor;
    if (what == EV_TIMEOUT)
        timer->alarm_ms = NEVER_MS;
    if (timer->due_ms == NEVER_MS)
        return;

    /* Even an alarm for the due time may be early, since libevent reads a coarse clock. */
    int64_t now_ms = loop_now_ms(timer->loop);
    if (now_ms < timer->due_ms) {
        set_alarm(timer, timer->due_ms - now_ms);
        return;
    }
    timer_stop(timer);
    timer->callback(timer->context);
}

struct timer *timer_new(struct loop *loop, loop_callback *callback, void *context)
{
    struct timer *timer = memory_new(1, sizeof *timer);

    *timer = (struct timer){.loop = loop,
                            .alarm = evtimer_new(loop->events, on_ring, timer),
                            .due_ms = NEVER_MS,
                            .alarm_ms = NEVER_MS,
                            .callback = callback,
                            .context = context};
    CHECK(timer->alarm != NULL);
    return timer;
}

void timer_free(struct timer *timer)
{
    if (timer == NULL)
        return;
    if (timer->bell != NULL)
        event_free(timer->bell);
    event_free(timer->alarm);
    free(timer);
}

void timer_start(struct timer *timer, int64_t delay_ms)
{
    const int64_t century_ms = INT64_C(100) * 365 * DAY_MS;

    delay_ms = lesser(greater(delay_ms, 0), century_ms);
    timer_stop(timer);
    timer->due_ms = loop_now_ms(timer->loop) + delay_ms;
    set_alarm(timer, delay_ms);
}

void timer_fire(struct timer *timer)
{
    if (timer->bell == NULL)
        timer->bell = event_new(timer->loop->events, -1, 0, on_ring, timer);
    CHECK(timer->bell != NULL);
    timer->due_ms = AT_ONCE_MS;
    event_active(timer->bell, EV_READ, 1);
}

void timer_stop(struct timer *timer)
{
    if (timer->due_ms == AT_ONCE_MS)
        event_del(timer->bell);
    timer->due_ms = NEVER_MS;
}

static void on_watch(evutil_socket_t descriptor, short what, void *context)
{
    struct watch *watch = context;

    (void)descriptor, (void)what;
    watch->callback(watch->context);
}

static struct watch *watch_new(struct loop *loop, int subject, short what, loop_callback *callback,
                               void *context)
{
    struct watch *watch = memory_new(1, sizeof *watch);

    *watch =
        (struct watch){event_new(loop->events, subject, what, on_watch, watch), callback, context};
    CHECK(watch->event != NULL);
    watch_switch(watch, true);
    return watch;
}

struct watch *watch_readable(struct loop *loop, int descriptor, loop_callback *callback,
                             void *context)
{
    return watch_new(loop, descriptor, EV_READ | EV_PERSIST, callback, context);
}

struct watch *watch_signal(struct loop *loop, int number, loop_callback *callback, void *context)
{
    return watch_new(loop, number, EV_SIGNAL | EV_PERSIST, callback, context);
}

void watch_switch(struct watch *watch, bool on)
{
    CHECK((on ? event_add(watch->event, NULL) : event_del(watch->event)) == 0);
}

void watch_free(struct watch *watch)
{
    if (watch == NULL)
        return;
    event_free(watch->event);
    free(watch);
}
