/*
 * net/loop.h on virtual time. Each loop is one simulated machine, and all share one queue of
 * timers. A step is one timer's callback, and takes no time.
 */
#pragma once

#include "net/loop.h"

struct loop {
    struct host *host; /* NULL unless it is kvit's */
    int64_t wall_offset_ms, steady_offset_ms;
    int64_t frozen_until_ms; /* its timers wait until then */
    bool is_dead;            /* its timers never fire */
    struct timer *on_stop;   /* started by loop_stop */

    /* Its one watch of a descriptor, which is the store's. */
    loop_callback *on_readable;
    void *readable_context;
};

int64_t clock_now_ms(void);

/* The loop whose step this is. */
struct loop *clock_running(void);

/* Takes steps until `is_over`, which may be NULL. False if the deadline came first. */
bool clock_run(bool (*is_over)(void), int64_t deadline_ms);

/* Ends the step here and now, as a kill does. Its callers never go on. */
_Noreturn void clock_abandon_step(void);
