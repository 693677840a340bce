/* Decimal text, against a reader that works otherwise: a regular expression, then strtoll. */
#include "fuzz.h"

#include <errno.h>
#include <regex.h>
#include <stdlib.h>

enum { SCALE_MAX = 18, INT64_DIGITS = 19 };

/* Fills `parts` with the whole match, the whole digits, ".fraction" and "e-exponent". */
static bool split(const char *text, regmatch_t parts[static 4])
{
    static regex_t shape; /* compiled once, for speed */

    if (shape.re_nsub == 0)
        CHECK(regcomp(&shape, "^-?([0-9]+)(\\.[0-9]+)?([eE][-+]?[0-9]+)?$", REG_EXTENDED) == 0);
    return regexec(&shape, text, 4, parts, 0) == 0;
}

/* The value of 0.`digits` times ten to the `point`. The first digit is not zero. */
static enum decimal_result round_at(const char *digits, int64_t point, int64_t *value)
{
    char whole[INT64_DIGITS + 1] = {0};
    int64_t count = (int64_t)strlen(digits);

    if (count == 0 || point < 0)
        return count == 0 ? DECIMAL_EXACT : DECIMAL_ROUNDED;
    if (point > INT64_DIGITS)
        return DECIMAL_TOO_LARGE;
    memset(whole, '0', (size_t)point);
    memcpy(whole, digits, (size_t)lesser(point, count));

    const char *rest = digits + lesser(point, count);
    errno = 0;
    *value = strtoll(whole, NULL, 10);
    if (errno == ERANGE || (*value == INT64_MAX && *rest >= '5'))
        return DECIMAL_TOO_LARGE;
    *value += *rest >= '5';
    return rest[strspn(rest, "0")] == '\0' ? DECIMAL_EXACT : DECIMAL_ROUNDED;
}

static enum decimal_result read_otherwise(const char *text, int scale, int64_t *value)
{
    struct buffer digits = {0};
    regmatch_t parts[4];

    if (!split(text, parts))
        return DECIMAL_INVALID;
    buffer_add(&digits, text + parts[1].rm_so, (size_t)(parts[1].rm_eo - parts[1].rm_so));

    int64_t point = (int64_t)digits.size + scale;
    if (parts[2].rm_so >= 0)
        buffer_add(&digits, text + parts[2].rm_so + 1,
                   (size_t)(parts[2].rm_eo - parts[2].rm_so - 1));
    if (parts[3].rm_so >= 0)
        point +=
            greater(lesser(strtoll(text + parts[3].rm_so + 1, NULL, 10), INT32_MAX), INT32_MIN);

    const char *all = buffer_text(&digits);
    size_t zeros = strspn(all, "0");
    enum decimal_result result = round_at(all + zeros, point - (int64_t)zeros, value);
    if (*text == '-')
        *value = -*value;
    buffer_clear(&digits);
    return result;
}

static void check_spelling(struct decimal_text spelt, int scale, int64_t value)
{
    int64_t again;

    CHECK(decimal_parse(spelt.text, scale, &again) == DECIMAL_EXACT && again == value);
}

static void check_scale(const char *text, const struct json *number, int scale)
{
    int64_t value = 0, expected = 0, from_json = 0;
    enum decimal_result result = decimal_parse(text, scale, &value);
    bool has_value = result == DECIMAL_EXACT || result == DECIMAL_ROUNDED;

    CHECK(result == read_otherwise(text, scale, &expected));
    CHECK(value == (has_value ? expected : 0));
    check_spelling(decimal_format(value, scale), scale, value);
    check_spelling(decimal_format_short(value, scale), scale, value);

    /* json-c cannot tell the largest integer from one that is too large. */
    if (result != DECIMAL_INVALID && json_kind(number) == JSON_NUMBER && value != INT64_MAX)
        CHECK(json_decimal(number, scale, &from_json) == result && from_json == value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer copy = {0};
    struct json *number;
    struct error error;

    buffer_add(&copy, data, size);
    const char *text = buffer_text(&copy);
    if (!json_parse(bytes_of_text(text), &number, &error))
        CHECK(number == NULL);
    for (int scale = 0; scale <= SCALE_MAX; scale += scale < 2 ? 2 : 4)
        check_scale(text, number, scale);
    json_free(number);
    buffer_clear(&copy);
    return 0;
}
