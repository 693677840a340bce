/*
 * How hard one destination is pressed. No I/O and no clock.
 *
 * A destination that cannot be reached, or fails several different events in a row, is down: it
 * rests, and is then probed with one shipment at a time. Once it answers, one more shipment is let
 * through for each that succeeds, so that a backlog does not knock it over again.
 */
#pragma once

#include "base/check.h"

enum reception {
    RECEPTION_DELIVERED,
    RECEPTION_FAILED,    /* it may pass; the fault may be the event's or the destination's */
    RECEPTION_REFUSED,   /* for good, by a destination that works */
    RECEPTION_DENIED,    /* for good, unless the destination turns out to deny everything */
    RECEPTION_UNREACHED, /* surely the destination's fault */
    RECEPTION_DEFERRED,  /* not tried, for want of room */
};

struct landing {
    enum reception reception;
    const char *reason;     /* unless it was delivered */
    int64_t retry_after_ms; /* not before this long, or 0 */
    bool is_overloaded;     /* that goes for every other event too */
};

enum { PACE_STREAK_MAX = 8, PACE_REST_MAX_MS = 30000, RETRY_AFTER_MAX_MS = 3600000 };

struct pace {
    int64_t width_max, rest_max_ms;

    int64_t width;  /* shipments that may be on their way */
    int64_t streak; /* of first attempts that failed */
    int64_t rests;  /* since it went down; 0 while it is up */
    int64_t rest_until_ms;
};

struct pace pace_new(int64_t width_max, int64_t retry_max_ms);

static inline bool pace_is_down(const struct pace *pace)
{
    return pace->rests > 0;
}

/* For a destination that was down when it was last tried. The first probe goes at once. */
void pace_assume_down(struct pace *pace);

/* A retry that fails tells little of the destination: its event is under suspicion already. */
void pace_note(struct pace *pace, const struct landing *landing, bool is_retry, int64_t now_ms,
               uint32_t chance);
