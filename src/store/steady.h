/* The clock of the store's own threads, for their pauses and metrics. No job reads it. */
#pragma once

#include <time.h>

#include "base/calendar.h"

static inline int64_t steady_read_us(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static inline int64_t steady_read_ms(clockid_t clock)
{
    return steady_read_us(clock) / 1000;
}

static inline int64_t steady_us(void)
{
    return steady_read_us(CLOCK_MONOTONIC);
}

static inline int64_t steady_ms(void)
{
    return steady_read_ms(CLOCK_MONOTONIC);
}
