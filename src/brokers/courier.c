#include "brokers/courier.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "base/calendar.h"
#include "base/memory.h"
#include "base/thread.h"

enum {
    GOODBYE_MS = SECOND_MS,
    REST_FIRST_MS = 100,
    REST_MAX_MS = 5 * SECOND_MS,
    STEADY_MS = 10 * SECOND_MS, /* a connection that lasted this long resets the backoff */
};

struct courier {
    struct arena arena;
    struct courier_options options;
    struct broker_settings settings;
    const char *name;
    struct log_fields fields;
    int thread_bell, loop_bell;
    atomic_int owners;
    atomic_bool is_stopping;

    /* The loop's. */
    pthread_t thread;
    struct watch *watch;
    int64_t goodbye_by_ms;

    /* The thread's. */
    int64_t rest_ms, rest_until_ms;

    pthread_mutex_t mutex; /* guards all that follows */
    struct packets to_thread, to_loop;
    struct broker_status status;
};

void packets_add(struct packets *list, struct packet *packet)
{
    packet->next = NULL;
    packets_move_all(&(struct packets){packet, packet}, list);
}

void packets_move_all(struct packets *from, struct packets *to)
{
    if (from->first == NULL)
        return;
    *(to->first == NULL ? &to->first : &to->last->next) = from->first;
    to->last = from->last;
    *from = (struct packets){0};
}

void *packets_take(struct packets *list)
{
    struct packet *packet = list->first;

    if (packet != NULL)
        list->first = packet->next;
    return packet;
}

/* Returns whether that made `to` other than empty. */
static bool move_locked(struct courier *courier, struct packets *from, struct packets *to)
{
    pthread_mutex_lock(&courier->mutex);
    bool is_news = to->first == NULL && from->first != NULL;
    packets_move_all(from, to);
    pthread_mutex_unlock(&courier->mutex);
    return is_news;
}

static void ring(int bell)
{
    CHECK(eventfd_write(bell, 1) == 0);
}

static void silence(int bell)
{
    (void)eventfd_read(bell, &(eventfd_t){0});
}

static void let_go(struct courier *courier)
{
    if (atomic_fetch_sub(&courier->owners, 1) > 1)
        return;
    packets_move_all(&courier->to_loop, &courier->to_thread);
    for (void *packet; (packet = packets_take(&courier->to_thread)) != NULL;)
        courier->options.release(packet);
    close(courier->loop_bell);
    close(courier->thread_bell);
    arena_clear(&courier->arena);
    free(courier);
}

/* On the loop's thread */

static void *work(void *context)
{
    struct courier *courier = context;

    courier->options.run(courier);
    let_go(courier);
    return NULL;
}

static void on_bell(void *context)
{
    struct courier *courier = context;

    silence(courier->loop_bell);
    courier->options.on_packets(courier->options.context);
}

struct courier *courier_new(struct loop *loop, const struct courier_options *options)
{
    struct courier *courier = memory_new(1, sizeof *courier);

    *courier = (struct courier){
        .options = *options,
        .thread_bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .loop_bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .owners = 2,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .status = {.state = BROKER_CONNECTING, .lag = -1, .waiting_since_ms = courier_now_ms()}};
    CHECK(courier->thread_bell >= 0 && courier->loop_bell >= 0);
    courier->fields.source = arena_copy_text(&courier->arena, options->source);
    courier->fields.subscription = arena_copy_text(&courier->arena, options->subscription);
    courier->name =
        options->source != NULL
            ? arena_format(&courier->arena, "source \"%s\"", options->source)
            : arena_format(&courier->arena, "subscription \"%s\"", options->subscription);
    courier->settings = broker_copy(&courier->arena, options->settings);
    courier->watch = watch_readable(loop, courier->loop_bell, on_bell, courier);
    courier->thread = thread_start("kvit-broker", work, courier);
    return courier;
}

void courier_stop(struct courier *courier)
{
    if (atomic_exchange(&courier->is_stopping, true))
        return;
    watch_free(courier->watch);
    courier->goodbye_by_ms = courier_now_ms() + GOODBYE_MS;
    ring(courier->thread_bell);
}

void courier_free(struct courier *courier)
{
    courier_stop(courier);
    thread_join_within(courier->thread, courier->goodbye_by_ms - courier_now_ms());
    let_go(courier);
}

void courier_send(struct courier *courier, struct packets *packets)
{
    if (move_locked(courier, packets, &courier->to_thread))
        ring(courier->thread_bell);
}

void courier_collect(struct courier *courier, struct packets *packets)
{
    move_locked(courier, &courier->to_loop, packets);
}

/* On either thread */

struct broker_status courier_status(struct courier *courier)
{
    pthread_mutex_lock(&courier->mutex);
    struct broker_status status = courier->status;
    pthread_mutex_unlock(&courier->mutex);
    return status;
}

const struct broker_settings *courier_settings(const struct courier *courier)
{
    return &courier->settings;
}

const char *courier_name(const struct courier *courier)
{
    return courier->name;
}

const struct log_fields *courier_fields(const struct courier *courier)
{
    return &courier->fields;
}

int64_t courier_now_ms(void)
{
    struct timespec now;

    CHECK(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
    return now.tv_sec * SECOND_MS + now.tv_nsec / 1000000;
}

/* On the courier's thread */

bool courier_is_stopping(struct courier *courier)
{
    return atomic_load(&courier->is_stopping);
}

void courier_take(struct courier *courier, struct packets *packets)
{
    move_locked(courier, &courier->to_thread, packets);
}

void courier_post(struct courier *courier, struct packets *packets)
{
    if (move_locked(courier, packets, &courier->to_loop))
        ring(courier->loop_bell);
}

void courier_wait(struct courier *courier, int socket, int64_t most_ms)
{
    struct pollfd awaited[] = {{courier->thread_bell, POLLIN}, {socket, POLLIN}};

    if (poll(awaited, COUNT_OF(awaited), (int)greater(most_ms, 0)) > 0 && awaited[0].revents != 0)
        silence(courier->thread_bell);
}

int courier_bell(const struct courier *courier)
{
    return courier->thread_bell;
}

/* Only this thread writes the status, so it may read it without the lock. */
static void set_status(struct courier *courier, const struct broker_status *status)
{
    pthread_mutex_lock(&courier->mutex);
    courier->status = *status;
    pthread_mutex_unlock(&courier->mutex);
}

void courier_report(struct courier *courier, enum broker_state state)
{
    enum broker_state before = courier->status.state;

    if (before == BROKER_CONNECTING || before == BROKER_DOWN)
        log_write(LEVEL_INFO, &courier->fields, "%s is connected", courier->name);
    if (before != state)
        set_status(courier,
                   &(struct broker_status){.state = state,
                                           .lag = courier->status.lag,
                                           .waiting_since_ms = courier->status.waiting_since_ms});
}

void courier_report_lag(struct courier *courier, int64_t lag, int64_t age_ms)
{
    set_status(courier, &(struct broker_status){.state = courier->status.state,
                                                .lag = lag,
                                                .waiting_since_ms = courier_now_ms() - age_ms});
}

void courier_fail(struct courier *courier, const struct error *failure)
{
    int64_t now_ms = courier_now_ms();

    if (courier_is_stopping(courier))
        return;
    if (!text_equal(failure->text, courier->status.failure.text))
        log_write(LEVEL_WARNING, &courier->fields, "%s is down: %s", courier->name, failure->text);
    if (courier->status.state != BROKER_DOWN && now_ms > courier->rest_until_ms + STEADY_MS)
        courier->rest_ms = 0;
    set_status(courier, &(struct broker_status){BROKER_DOWN, *failure, -1,
                                                courier->status.waiting_since_ms});

    /* Up to a quarter is taken off, so that the nodes of a cluster do not come back together. */
    courier->rest_ms = lesser(greater(2 * courier->rest_ms, REST_FIRST_MS), REST_MAX_MS);
    courier->rest_until_ms =
        now_ms + courier->rest_ms - arc4random_uniform((uint32_t)courier->rest_ms / 4);
}

bool courier_rest(struct courier *courier)
{
    int64_t left_ms = courier->rest_until_ms - courier_now_ms();

    if (left_ms <= 0 || courier_is_stopping(courier))
        return false;
    courier_wait(courier, -1, left_ms);
    return true;
}
