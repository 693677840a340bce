/*
 * A limit that all accounts share. One account alone may use all of it. Once it is used up, an
 * account still gets as far as an equal part of it, so a flood turns away only those who make it.
 * Nobody gets anything beyond twice the limit.
 */
#pragma once

#include "base/check.h"

/* Zeroed, nobody holds any. */
struct commons {
    int64_t held, holders;
};

/* `*own` is what one account holds. */
static inline void commons_add(struct commons *commons, int64_t *own, int64_t amount)
{
    commons->holders += (*own + amount > 0) - (*own > 0);
    commons->held += amount;
    *own += amount;
}

static inline bool commons_admits(const struct commons *commons, int64_t own, int64_t limit)
{
    return commons->held < limit || (commons->held < 2 * limit && own * commons->holders < limit);
}
