/*
 * A receipt's arithmetic, as registers do it: an item's sum is within a kopeck of price times
 * quantity; the total is the items' sum, less at most its kopecks; the payments make the total
 * exactly; and VAT is taken from the items' sums, rate by rate.
 */
#pragma once

#include "base/decimal.h"
#include "fiscal/draft.h"

#define MONEY_MAX_KOPECKS INT64_C(1000000000000)
#define QUANTITY_MAX_MILLIONTHS INT64_C(99999999000000)

/* Where `vats` has one rate and no item has another, gives it to the items that have none. */
void sums_share_sole_rate(struct draft *draft);

/* Drops, with a warning, each payment of nothing whose type has no fiscal meaning. */
void sums_drop_idle_payments(struct draft *draft);

/* Checks the figures, and adds the sums, the total, the payments' tags and VAT. */
void sums_settle(struct draft *draft);

static inline struct decimal_text sums_roubles(int64_t kopecks)
{
    return decimal_format(kopecks, 2);
}
