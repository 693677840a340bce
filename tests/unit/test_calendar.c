#include "unit.h"

#include <stdlib.h>
#include <time.h>

#include "base/calendar.h"

enum { NOON_S = 1709208000 }; /* 2024-02-29T12:00:00 */

static void times_become_text(void **state)
{
    assert_string_equal(calendar_format(NOON_S, "%d.%m.%Y").text, "29.02.2024");
    assert_string_equal(calendar_format_utc(NOON_S * 1000LL + 7).text, "2024-02-29T12:00:00.007Z");
    assert_string_equal(calendar_format_utc(-1).text, "1969-12-31T23:59:59.999Z");
    assert_string_equal(calendar_format_local((struct local_time){NOON_S}).text,
                        "2024-02-29T12:00:00");
    assert_string_equal(calendar_format_local((struct local_time){NOON_S, -1800, true}).text,
                        "2024-02-29T12:00:00-00:30");
}

static void only_real_dates_are_read(void **state)
{
    static const char *const refused[] = {"29.02.2023",  "31.04.2024", "00.01.2024", "01.13.2024",
                                          "01.01.2024 ", "2024-01-01", "01.01",      ""};
    int64_t seconds;

    assert_true(calendar_parse("29.02.2024 12:00", "%d.%m.%Y %H:%M", &seconds));
    assert_int_equal(seconds, NOON_S);
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(calendar_parse(refused[i], "%d.%m.%Y", &seconds));
}

static void the_offset_is_kept_apart(void **state)
{
    static const struct {
        const char *text;
        int32_t offset_s;
        bool has_offset;
    } cases[] = {
        {"2024-02-29T12:00:00", 0, false},           {"2024-02-29T12:00:00.999", 0, false},
        {"2024-02-29T12:00:00Z", 0, true},           {"2024-02-29T12:00:00+03:00", 10800, true},
        {"2024-02-29T12:00:00.5-0130", -5400, true},
    };
    struct local_time time;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(calendar_parse_local(cases[i].text, &time));
        assert_int_equal(time.seconds, NOON_S);
        assert_int_equal(time.offset_s, cases[i].offset_s);
        assert_int_equal(time.has_offset, cases[i].has_offset);
    }
    assert_false(calendar_parse_local("2024-02-29T12:00", &time));
    assert_false(calendar_parse_local("2024-02-29T24:00:00", &time));
    assert_false(calendar_parse_local("2024-02-29T12:00:00 MSK", &time));
    assert_false(calendar_parse_local("2024-02-29T12:00:00+03:00x", &time));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_become_text),
        cmocka_unit_test(only_real_dates_are_read),
        cmocka_unit_test(the_offset_is_kept_apart),
    };

    /* The machine's own zone must make no difference. */
    CHECK(setenv("TZ", "XXX-11", 1) == 0);
    tzset();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
