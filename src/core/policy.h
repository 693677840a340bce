/* The timers and limits of the slot protocol. Each is a setting. */
#pragma once

#include <stdint.h>

struct policy {
    int64_t audit_ms;        /* how often an idle slot is checked against the store */
    int64_t health_ms;       /* how often a busy one is */
    int64_t backoff_max_ms;  /* the longest rest of a slot that keeps failing */
    int64_t shift_margin_ms; /* a shift is closed this long before it expires, or up to twice it */
    int64_t attempts_max;    /* that provably formed nothing, before a receipt goes to review */

    /* How long each may last before a review opens, and how long that may stay open. */
    int64_t doubt_ms, outage_ms, stall_ms, overdue_ms;

    int64_t drive_documents; /* that a drive can hold */
    int64_t drive_warning_days;

    int64_t reconcile_ms; /* from one pass over a drive to the next; 0 for none unasked */
    int64_t retention_ms; /* how long the text of what has ended is kept; 0 for ever */
};

#define POLICY_DEFAULT                                                                             \
    ((struct policy){.audit_ms = 30000,                                                            \
                     .health_ms = 300000,                                                          \
                     .backoff_max_ms = 15000,                                                      \
                     .shift_margin_ms = 600000,                                                    \
                     .attempts_max = 10,                                                           \
                     .doubt_ms = 300000,                                                           \
                     .outage_ms = 60000,                                                           \
                     .stall_ms = 300000,                                                           \
                     .overdue_ms = 3600000,                                                        \
                     .drive_documents = 250000,                                                    \
                     .drive_warning_days = 30,                                                     \
                     .reconcile_ms = 86400000})
