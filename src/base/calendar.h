/* Times as text. Nothing here reads a clock or the machine's time zone. */
#pragma once

#include "base/check.h"

enum {
    SECOND_MS = 1000,
    MINUTE_MS = 60 * SECOND_MS,
    HOUR_MS = 60 * MINUTE_MS,
    DAY_MS = 24 * HOUR_MS,
    DAY_S = 24 * 3600
};

/* What a wall clock showed, counted in seconds as if it were UTC, and that clock's zone. */
struct local_time {
    int64_t seconds;
    int32_t offset_s; /* east of UTC */
    bool has_offset;
};

struct time_text {
    char text[40];
};

/* By a strftime pattern. */
struct time_text calendar_format(int64_t seconds, const char *pattern);

/* 2027-01-02T09:00:00.250Z */
struct time_text calendar_format_utc(int64_t unix_ms);

/* 2027-01-02T12:00:00+03:00, without the offset if it is unknown. */
struct time_text calendar_format_local(struct local_time time);

/* Reads all of `text` by a strptime pattern that has a date. A day like 30 February is refused. */
MUST_USE bool calendar_parse(const char *text, const char *pattern, int64_t *seconds);

/* Reads ISO 8601 with seconds; a fraction is dropped, and the offset is optional. */
MUST_USE bool calendar_parse_local(const char *text, struct local_time *time);

/* The first day of that day's month, and of the next. Days are counted from 1970. */
int32_t calendar_month_of(int32_t day);
int32_t calendar_next_month(int32_t day);
