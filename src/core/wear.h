/* How much life a drive has left, and what about it calls for a person. */
#pragma once

#include "core/policy.h"
#include "core/reason.h"
#include "fiscal/drive.h"

/* What a drive last said of itself. Times are Unix times, and 0 if not told. */
struct wear {
    int64_t checked_ms;
    uint32_t last_number;
    unsigned warnings;
    int64_t expires_s, clock_s, ofd_oldest_s;
    int64_t ofd_backlog; /* -1 if not told */

    /* A number that it had one to two weeks ago, or when it was first seen. */
    int64_t pace_number, pace_ms;
};

enum { PACE_WINDOW_MS = 14 * DAY_MS };

struct forecast {
    int64_t documents_left;
    int64_t documents_a_day, days_left; /* -1 if unknown */
};

struct forecast wear_forecast(const struct wear *wear, const struct policy *policy);

/* By how much the register's clock is ahead. */
int64_t wear_drift_s(const struct wear *wear);

/* The age of the oldest document that the OFD has not confirmed: 0 if none, and -1 if not told. */
int64_t wear_ofd_age_s(const struct wear *wear);

/* Whether it calls for a review of that kind: a drive ending, an OFD backlog or a clock adrift. */
bool wear_calls_for(const struct wear *wear, const struct policy *policy, enum reason kind);

/* Whether the drive must take no more receipts, lest it fail in the middle of one. */
bool wear_is_spent(const struct drive_status *status, uint32_t last_number, int64_t wall_ms,
                   const struct policy *policy);
