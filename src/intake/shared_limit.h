/*
 * A limit that all accounts share. One account alone may use all of it. Once it is used up, an
 * account still gets as far as an equal part of it, so a flood turns away only those who make it.
 * Nobody gets anything beyond twice the limit.
 */
#pragma once

#include "base/check.h"

/* Zeroed, nobody holds any. */
struct shared_limit {
    int64_t held, holders;
};

/* `*own` is what one account holds. */
static inline void shared_limit_add(struct shared_limit *shared, int64_t *own, int64_t amount)
{
    shared->holders += (*own + amount > 0) - (*own > 0);
    shared->held += amount;
    *own += amount;
}

static inline bool shared_limit_admits(const struct shared_limit *shared, int64_t own,
                                       int64_t limit)
{
    return shared->held < limit || (shared->held < 2 * limit && own * shared->holders < limit);
}
