#include "core/wear.h"

#include <stdlib.h>

enum {
    DRIFT_MAX_S = 5 * 60,   /* as the law allows */
    PACE_MIN_MS = HOUR_MS,  /* a shorter stretch foretells nothing */
    RESERVE_DOCUMENTS = 10, /* for closing the shift and the drive itself */
};

/* The drive goes by the register's clock, whatever ours says. */
static int64_t now_of(int64_t clock_s, int64_t wall_ms)
{
    return clock_s != 0 ? clock_s : wall_ms / SECOND_MS;
}

struct forecast wear_forecast(const struct wear *wear, const struct policy *policy)
{
    struct forecast forecast = {greater(policy->drive_documents - wear->last_number, 0), -1, -1};
    int64_t span_ms = wear->checked_ms - wear->pace_ms, days = INT64_MAX;

    if (wear->expires_s != 0)
        days = greater(wear->expires_s - now_of(wear->clock_s, wear->checked_ms), 0) / DAY_S;
    if (span_ms >= PACE_MIN_MS)
        forecast.documents_a_day =
            greater(wear->last_number - wear->pace_number, 0) * DAY_S * SECOND_MS / span_ms;
    if (forecast.documents_a_day > 0)
        days = lesser(days, forecast.documents_left / forecast.documents_a_day);
    if (days != INT64_MAX)
        forecast.days_left = days;
    return forecast;
}

int64_t wear_drift_s(const struct wear *wear)
{
    return now_of(wear->clock_s, wear->checked_ms) - wear->checked_ms / SECOND_MS;
}

static bool is_ending(const struct wear *wear, const struct policy *policy)
{
    struct forecast forecast = wear_forecast(wear, policy);

    return (wear->warnings & (WARNING_REPLACE_NOW | WARNING_MEMORY)) != 0 ||
           forecast.documents_left <= policy->drive_documents / 100 ||
           (forecast.days_left >= 0 && forecast.days_left < policy->drive_warning_days) ||
           (wear->expires_s == 0 && (wear->warnings & WARNING_REPLACE_SOON) != 0);
}

int64_t wear_ofd_age_s(const struct wear *wear)
{
    if (wear->ofd_backlog > 0 && wear->ofd_oldest_s != 0)
        return greater(now_of(wear->clock_s, wear->checked_ms) - wear->ofd_oldest_s, 0);
    return wear->ofd_backlog == 0 ? 0 : -1;
}

static bool is_behind(const struct wear *wear)
{
    return (wear->warnings & WARNING_OFD_OVERDUE) != 0 || wear_ofd_age_s(wear) >= DAY_S;
}

bool wear_calls_for(const struct wear *wear, const struct policy *policy, enum reason kind)
{
    if (kind == REASON_DRIVE_ENDING)
        return is_ending(wear, policy);
    if (kind == REASON_OFD_BACKLOG)
        return is_behind(wear);
    CHECK(kind == REASON_CLOCK_DRIFT);
    return llabs(wear_drift_s(wear)) > DRIFT_MAX_S;
}

bool wear_is_spent(const struct drive_status *status, uint32_t last_number, int64_t wall_ms,
                   const struct policy *policy)
{
    return last_number >= policy->drive_documents - RESERVE_DOCUMENTS ||
           (status->expires_s != 0 && status->expires_s - now_of(status->clock_s, wall_ms) < DAY_S);
}
