/* The part of spelling.h that reads days. */
#include <ctype.h>
#include <stdlib.h>
#include <time.h>

#include "base/calendar.h"
#include "base/text.h"
#include "cli/spelling.h"

#define DIGITS "0123456789"

enum { FIRST_YEAR = 2000, LAST_YEAR = 2099, PART_COUNT = 3, HALF_DAY_HOURS = 12 };

/* A spreadsheet counts days from 30 December 1899. These are of 1970, and of those years' ends. */
enum { SERIAL_EPOCH = 25569, SERIAL_FIRST = 36526, SERIAL_LAST = 73050 };

static const char not_a_date[] =
    "is not a date like 31.01.2027 or 2027-01-31; or give --from and --to instead";

/* A number of a date, or a month's name. */
struct piece {
    int value;
    size_t digits;
};

static int month_named(const char *word)
{
    static const char *const names[] = {
        "jan|january|янв|январь|января",
        "feb|february|фев|февр|февраль|февраля",
        "mar|march|мар|март|марта",
        "apr|april|апр|апрель|апреля",
        "may|май|мая",
        "jun|june|июн|июнь|июня",
        "jul|july|июл|июль|июля",
        "aug|august|авг|август|августа",
        "sep|sept|september|сен|сент|сентябрь|сентября",
        "oct|october|окт|октябрь|октября",
        "nov|november|ноя|нояб|ноябрь|ноября",
        "dec|december|дек|декабрь|декабря",
    };

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (spelling_is_among(word, names[i]))
            return (int)i + 1;
    return 0;
}

static bool split(const char *text, struct piece pieces[PART_COUNT])
{
    static const char filler[] = "г|года|в|t|at|st|nd|rd|th";
    struct spelling words = spelling_words(text);
    size_t count = 0;

    for (char *rest = words.text, *word; (word = strsep(&rest, " ")) != NULL;) {
        size_t digits = strspn(word, DIGITS);

        if (count > 0 && spelling_is_among(word, filler))
            continue;
        if (count == PART_COUNT || digits > 8 ||
            (digits > 0 && word[digits] != '\0' && !spelling_is_among(word + digits, filler)))
            return false;

        int value = digits > 0 ? (int)strtol(word, NULL, 10) : month_named(word);
        if (digits == 8 && count == 0) {
            pieces[count++] = (struct piece){value / 10000, 4};
            pieces[count++] = (struct piece){value / 100 % 100, 2};
            pieces[count++] = (struct piece){value % 100, 2};
        } else {
            pieces[count++] = (struct piece){value, digits};
        }
    }
    return count == PART_COUNT;
}

/* Dots have the day first wherever they are written. Slashes and dashes may have either. */
static enum date_order order_of(const char *text, const struct piece *pieces, enum date_order given)
{
    if (pieces[0].digits == 0 || pieces[1].digits == 0)
        return pieces[0].digits == 0 ? DATE_ORDER_MDY : DATE_ORDER_DMY;
    if (given != DATE_ORDER_UNKNOWN)
        return given;
    if (text[pieces[0].digits] == '.')
        return DATE_ORDER_DMY;
    if (pieces[2].digits != 4)
        return DATE_ORDER_UNKNOWN;
    if (pieces[0].value > 12 || pieces[0].value == pieces[1].value)
        return DATE_ORDER_DMY;
    return pieces[1].value > 12 ? DATE_ORDER_MDY : DATE_ORDER_UNKNOWN;
}

static const char *read_date(const char *text, enum date_order order, int64_t *seconds)
{
    struct piece pieces[PART_COUNT] = {{0}};
    struct time_text iso;

    if (!split(text, pieces) || pieces[2].digits == 0)
        return not_a_date;

    struct piece year = pieces[0], month = pieces[1], day = pieces[2];
    if (year.digits != 4) {
        order = order_of(text, pieces, order);
        if (order == DATE_ORDER_UNKNOWN)
            return "may have the day or the month first; give --date-order dmy or --date-order mdy";
        year = pieces[2];
        month = pieces[order == DATE_ORDER_DMY];
        day = pieces[order != DATE_ORDER_DMY];
    }
    year.value += year.digits == 2 ? FIRST_YEAR : 0;
    TEXT_FORMAT(iso.text, "%d-%d-%d", year.value, month.value, day.value);
    if (day.digits == 0 || year.value < FIRST_YEAR || year.value > LAST_YEAR ||
        !calendar_parse(iso.text, "%Y-%m-%d", seconds))
        return not_a_date;
    return NULL;
}

/* What may follow the minutes or the seconds. */
static bool read_zone(const char *text, struct local_time *time)
{
    struct tm zone = {0};

    text += strspn(text, " ");
    time->has_offset = *text != '\0';
    if (strncmp(text, "utc", 3) == 0 || strncmp(text, "gmt", 3) == 0)
        text += 3;
    if (spelling_is_among(text, "msk|мск"))
        text = "+03";
    if (*text != '\0' && !text_equal(text, "z") && !text_equal(strptime(text, "%z", &zone), ""))
        return false;
    time->offset_s = (int32_t)zone.tm_gmtoff;
    return true;
}

static bool read_time(const char *text, struct local_time *time)
{
    struct tm parts = {0};
    const char *rest = strptime(text, "%H:%M", &parts);

    if (rest != NULL && *rest == ':')
        rest = strptime(rest, ":%S", &parts);
    if (rest == NULL)
        return false;
    if (*rest == '.' || *rest == ',')
        rest += 1 + strspn(rest + 1, DIGITS);
    rest += strspn(rest, " ");
    if ((*rest == 'a' || *rest == 'p') && rest[1] == 'm') {
        parts.tm_hour = parts.tm_hour % HALF_DAY_HOURS + (*rest == 'p' ? HALF_DAY_HOURS : 0);
        rest += 2;
    }
    time->seconds = (int64_t)(parts.tm_hour * 60 + parts.tm_min) * 60;
    return read_zone(rest, time);
}

/* A cell that has lost its format shows such a number, with the time as its fraction. */
static bool read_serial(const char *text, int32_t *day)
{
    char *end = NULL;
    long serial = strtol(text, &end, 10);

    if (*end == '.' || *end == ',')
        end += 1 + strspn(end + 1, DIGITS);
    if (*end != '\0' || serial < SERIAL_FIRST || serial > SERIAL_LAST)
        return false;
    *day = (int32_t)serial - SERIAL_EPOCH;
    return true;
}

const char *spelling_read_day(const char *text, enum date_order order, int32_t *day)
{
    struct spelling plain = spelling_plain(text);
    struct local_time time = {0};
    char *clock = strchr(plain.text, ':');
    int64_t seconds = 0;

    if (read_serial(plain.text, day))
        return NULL;
    if (clock != NULL) {
        while (clock > plain.text && isdigit((unsigned char)clock[-1]))
            clock--;
        if (!read_time(clock, &time))
            return not_a_date;
        *clock = '\0';
    }

    const char *fault = read_date(plain.text, order, &seconds);
    if (fault == NULL && time.has_offset) {
        struct tm here = {0};

        seconds += time.seconds - time.offset_s;
        CHECK(localtime_r(&(time_t){seconds}, &here) != NULL);
        seconds += here.tm_gmtoff;
    }
    *day = (int32_t)(seconds / DAY_S);
    return fault;
}
