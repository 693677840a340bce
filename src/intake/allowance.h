/* What an account may still send: its rate, and its backlog. Times are on the monotonic clock. */
#pragma once

#include "api/gate.h"
#include "store/store.h"

/* Zeroed but for its name, it is unused. */
struct allowance {
    const char *account;
    int64_t paid_until_us; /* when the receipts sent so far would have been sent at the rate */

    int64_t backlog;   /* as last counted, plus what has been created since */
    int64_t in_flight; /* offered to the store, and not yet answered */
    int64_t recount_ms;

    int64_t pending, held_bytes; /* its parts of what all accounts share */
};

/*
 * Charges for `count` receipts and returns 0, or returns how long to wait. A second's worth may
 * come at once, and a batch is never split: it may run up a debt.
 */
int64_t allowance_charge_ms(struct allowance *allowance, const struct account *account,
                            size_t count, int64_t now_ms);

/* Whether the account's backlog has room for one more receipt. */
bool allowance_has_room(struct allowance *allowance, const struct caller *caller,
                        const struct store *store, int64_t now_ms);
