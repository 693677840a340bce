#include "core/shift.h"

bool shift_observe(struct shift *shift, const struct drive_status *status, int64_t now_ms,
                   int64_t margin_ms)
{
    bool is_sound = !shift->just_opened || status->shift == SHIFT_OPEN;

    /* A refusal stands until the shift has been closed. */
    if (shift->state != SHIFT_EXPIRED || status->shift == SHIFT_CLOSED || shift->just_opened)
        shift->state = status->shift;
    shift->just_opened = false;
    shift->close_at_ms = INT64_MAX;
    if (status->shift_left_ms >= 0)
        shift->close_at_ms =
            greater(now_ms + status->shift_left_ms - margin_ms, shift->young_until_ms);
    return is_sound;
}

/* Steps of the golden ratio spread any run of consecutive drives evenly. */
int64_t shift_margin_ms(int64_t least_ms, int64_t drive)
{
    return least_ms + least_ms * ((drive - 1) * 618034 % 1000000) / 1000000;
}

void shift_opened(struct shift *shift, int64_t now_ms)
{
    shift->just_opened = true;
    shift->young_until_ms = now_ms + HOUR_MS;
}

void shift_refused(struct shift *shift)
{
    if (shift->state == SHIFT_OPEN)
        shift->state = SHIFT_EXPIRED;
}

enum shift_need shift_need(const struct shift *shift, int64_t now_ms)
{
    switch (shift->state) {
    case SHIFT_CLOSED:
        return SHIFT_NEEDS_OPENING;
    case SHIFT_OPEN:
        return now_ms < shift->close_at_ms ? SHIFT_NEEDS_NOTHING : SHIFT_NEEDS_CLOSING;
    case SHIFT_EXPIRED:
        return SHIFT_NEEDS_CLOSING;
    }
    UNREACHABLE();
}
