#include "delivery/pace.h"

#include "core/backoff.h"

struct pace pace_new(int64_t width_max, int64_t retry_max_ms)
{
    return (struct pace){width_max, lesser(retry_max_ms, PACE_REST_MAX_MS), .width = width_max};
}

void pace_assume_down(struct pace *pace)
{
    pace->width = 1;
    pace->rests = 1;
    pace->rest_until_ms = 0;
}

/* Shipments that left together fail together, and count as one. */
static void go_down(struct pace *pace, int64_t now_ms, uint32_t chance)
{
    if (pace_is_down(pace) && now_ms < pace->rest_until_ms)
        return;
    pace->width = 1;
    pace->rests++;
    pace->rest_until_ms = greater(pace->rest_until_ms,
                                  now_ms + backoff_ms(pace->rests + 1, pace->rest_max_ms, chance));
}

void pace_note(struct pace *pace, const struct landing *landing, bool is_retry, int64_t now_ms,
               uint32_t chance)
{
    switch (landing->reception) {
    case RECEPTION_DELIVERED:
    case RECEPTION_REFUSED:
        pace->streak = pace->rests = 0;
        pace->width = lesser(pace->width + 1, pace->width_max);
        break;
    case RECEPTION_FAILED:
    case RECEPTION_DENIED:
        pace->streak += !is_retry;
        if (pace->streak >= PACE_STREAK_MAX || pace_is_down(pace))
            go_down(pace, now_ms, chance);
        break;
    case RECEPTION_UNREACHED:
        go_down(pace, now_ms, chance);
        break;
    case RECEPTION_DEFERRED:
        break;
    }
    if (landing->is_overloaded) {
        pace->width = 1;
        pace->rest_until_ms = greater(pace->rest_until_ms, now_ms + landing->retry_after_ms);
    }
}
