/* How long to wait. `chance` is any random number. */
#pragma once

#include "base/check.h"

/* Takes off up to a quarter, so that slots which began to wait together do not return together. */
static inline int64_t backoff_jitter_ms(int64_t delay_ms, uint32_t chance)
{
    return delay_ms - (int64_t)chance % (delay_ms / 4 + 1);
}

/* About 100 ms after the first failure, doubling up to `most_ms`. */
static inline int64_t backoff_ms(int64_t failures, int64_t most_ms, uint32_t chance)
{
    return backoff_jitter_ms(lesser(INT64_C(50) << lesser(failures, 30), most_ms), chance);
}
