#include "intake/allowance.h"

/* An account may have thousands of pools, so their counts are not added up for each receipt. */
enum { RECOUNT_MS = 100 };

int64_t allowance_charge_ms(struct allowance *allowance, const struct account *account,
                            size_t count, int64_t now_ms)
{
    int64_t now_us = now_ms * 1000, ahead_us = allowance->paid_until_us - now_us;

    if (ahead_us >= 1000000)
        return (ahead_us - 1000000) / 1000 + 1;
    allowance->paid_until_us =
        now_us + greater(ahead_us, 0) + (int64_t)count * 1000000 / account->rate_per_s;
    return 0;
}

bool allowance_has_room(struct allowance *allowance, const struct caller *caller,
                        const struct store *store, int64_t now_ms)
{
    if (now_ms >= allowance->recount_ms) {
        allowance->recount_ms = now_ms + RECOUNT_MS;
        allowance->backlog = 0;
        for (size_t i = 0; i < caller->pool_count; i++)
            allowance->backlog += pool_record_backlog(store_pool(store, caller->pool_names[i]));
    }
    return allowance->backlog + allowance->in_flight < caller->account->backlog_max;
}
