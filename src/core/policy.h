/* The timers and limits of the slot protocol. Each is a setting. */
#pragma once

#include <stdint.h>

struct policy {
    int64_t audit_ms;        /* how often an idle slot is checked against the store */
    int64_t backoff_max_ms;  /* the longest rest of a slot that keeps failing */
    int64_t doubt_ms;        /* how long an attempt may stay unsettled before a review opens */
    int64_t shift_margin_ms; /* how long before it expires a shift is closed */
    int64_t attempts_max;    /* that provably formed nothing, before a receipt goes to review */
};

#define POLICY_DEFAULT                                                                             \
    ((struct policy){.audit_ms = 30000,                                                            \
                     .backoff_max_ms = 15000,                                                      \
                     .doubt_ms = 300000,                                                           \
                     .shift_margin_ms = 600000,                                                    \
                     .attempts_max = 10})
