/*
 * The event loop, and with it the clocks and chance. Code above net/ gets time and randomness
 * only here. Everything runs on the thread that calls loop_run.
 *
 * No callback in net/ is ever called from inside the call that asked for it.
 */
#pragma once

#include "base/uuid.h"

struct loop;

/* Also ignores SIGPIPE and raises the limit on open files as far as it is allowed to. */
struct loop *loop_new(void);

/* Everything made on the loop must have been freed. */
void loop_free(struct loop *loop);

/* Returns at the end of the turn in which loop_stop is called. It may be run again. */
void loop_run(struct loop *loop);
void loop_stop(struct loop *loop);

/* For deadlines: never goes back, and counts time spent suspended. */
int64_t loop_now_ms(struct loop *loop);

/* For records: Unix time, which may jump. */
int64_t loop_wall_ms(struct loop *loop);

struct uuid loop_random_uuid(struct loop *loop);

/* Uniform in [0, bound). Not for secrets. */
uint32_t loop_random_below(struct loop *loop, uint32_t bound);

typedef void loop_callback(void *context);

/* A timer fires once per start. It may be started, stopped or freed from its own callback. */
struct timer *timer_new(struct loop *loop, loop_callback *callback, void *context);
void timer_free(struct timer *timer);

/*
 * Replaces an earlier start. It never fires early by loop_now_ms, and may be a few milliseconds
 * late. A delay of 0 or less fires on the next turn of the loop.
 */
void timer_start(struct timer *timer, int64_t delay_ms);
void timer_stop(struct timer *timer);

/* A watch calls back each time the descriptor is readable, or the signal has come. */
struct watch *watch_readable(struct loop *loop, int descriptor, loop_callback *callback,
                             void *context);
struct watch *watch_signal(struct loop *loop, int number, loop_callback *callback, void *context);
void watch_free(struct watch *watch);
