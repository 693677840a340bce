#include "base/calendar.h"

#include <stdlib.h>
#include <time.h>

#include "base/text.h"

static const char iso_pattern[] = "%Y-%m-%dT%H:%M:%S";

struct time_text calendar_format(int64_t seconds, const char *pattern)
{
    struct time_text result = {0};
    time_t time = seconds;
    struct tm parts;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    if (gmtime_r(&time, &parts) != NULL)
        CHECK(strftime(result.text, sizeof result.text, pattern, &parts) > 0);
#pragma GCC diagnostic pop
    return result;
}

struct time_text calendar_format_utc(int64_t unix_ms)
{
    int64_t fraction_ms = (unix_ms % SECOND_MS + SECOND_MS) % SECOND_MS;
    int64_t seconds = unix_ms / SECOND_MS - (unix_ms % SECOND_MS < 0);
    struct time_text result;

    TEXT_FORMAT(result.text, "%s.%03dZ", calendar_format(seconds, iso_pattern).text,
                (int)fraction_ms);
    return result;
}

struct time_text calendar_format_local(struct local_time time)
{
    struct time_text clock = calendar_format(time.seconds, iso_pattern), result;
    int minutes = abs(time.offset_s) / 60;

    if (!time.has_offset)
        return clock;
    TEXT_FORMAT(result.text, "%s%c%02d:%02d", clock.text, time.offset_s < 0 ? '-' : '+',
                minutes / 60, minutes % 60);
    return result;
}

/* Returns what follows the match, or NULL. */
static const char *parse_start(const char *text, const char *pattern, int64_t *seconds)
{
    struct tm parts = {0};
    const char *rest = strptime(text, pattern, &parts);
    int day = parts.tm_mday;

    *seconds = timegm(&parts);
    return parts.tm_mday == day ? rest : NULL;
}

bool calendar_parse(const char *text, const char *pattern, int64_t *seconds)
{
    return text_equal(parse_start(text, pattern, seconds), "");
}

bool calendar_parse_local(const char *text, struct local_time *time)
{
    struct tm zone = {0};

    *time = (struct local_time){0};
    const char *rest = parse_start(text, iso_pattern, &time->seconds);
    if (rest == NULL)
        return false;
    if (*rest == '.')
        rest += 1 + strspn(rest + 1, "0123456789");
    if (*rest == '\0')
        return true;
    rest = strptime(rest, "%z", &zone);
    time->offset_s = (int32_t)zone.tm_gmtoff;
    time->has_offset = true;
    return text_equal(rest, "");
}

int32_t calendar_month_of(int32_t day)
{
    struct tm parts = {0};

    CHECK(gmtime_r(&(time_t){(time_t)day * DAY_S}, &parts) != NULL);
    return day - (parts.tm_mday - 1);
}

int32_t calendar_next_month(int32_t day)
{
    return calendar_month_of(calendar_month_of(day) + 31);
}
