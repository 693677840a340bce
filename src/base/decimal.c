#include "base/decimal.h"

#include <string.h>

enum { SCALE_MAX = 18, EXPONENT_MAX = 1000000000 };

struct digits {
    const char *whole, *fraction;
    int64_t whole_count, fraction_count;
    int64_t exponent;
};

static int64_t count_digits(const char *text)
{
    return (int64_t)strspn(text, "0123456789");
}

static bool read_exponent(const char *text, int64_t *exponent)
{
    bool negative = *text == '-';

    text += negative || *text == '+';
    int64_t count = count_digits(text);
    for (int64_t i = 0; i < count; i++)
        *exponent = lesser(*exponent * 10 + (text[i] - '0'), EXPONENT_MAX);
    if (negative)
        *exponent = -*exponent;
    return count > 0 && text[count] == '\0';
}

static bool split(const char *text, struct digits *digits)
{
    *digits = (struct digits){.whole = text, .fraction = "", .whole_count = count_digits(text)};
    if (digits->whole_count == 0)
        return false;
    text += digits->whole_count;
    if (*text == '.') {
        digits->fraction = ++text;
        digits->fraction_count = count_digits(text);
        if (digits->fraction_count == 0)
            return false;
        text += digits->fraction_count;
    }
    if (*text == 'e' || *text == 'E')
        return read_exponent(text + 1, &digits->exponent);
    return *text == '\0';
}

/* Counts from the first digit written; outside the written ones all are zero. */
static int digit_at(const struct digits *digits, int64_t index)
{
    if (index < 0 || index >= digits->whole_count + digits->fraction_count)
        return 0;
    if (index < digits->whole_count)
        return digits->whole[index] - '0';
    return digits->fraction[index - digits->whole_count] - '0';
}

enum decimal_result decimal_parse(const char *text, int scale, int64_t *value)
{
    bool negative = *text == '-', rounded = false;
    struct digits digits;
    int64_t result = 0;

    if (!split(text + negative, &digits))
        return DECIMAL_INVALID;

    int64_t count = digits.whole_count + digits.fraction_count;
    int64_t kept = digits.whole_count + digits.exponent + scale;
    for (int64_t i = 0; i < kept && (i < count || result != 0); i++)
        if (__builtin_mul_overflow(result, 10, &result) ||
            __builtin_add_overflow(result, digit_at(&digits, i), &result))
            return DECIMAL_TOO_LARGE;
    for (int64_t i = greater(kept, 0); i < count && !rounded; i++)
        rounded = digit_at(&digits, i) != 0;
    if (digit_at(&digits, kept) >= 5 && __builtin_add_overflow(result, 1, &result))
        return DECIMAL_TOO_LARGE;
    *value = negative ? -result : result;
    return rounded ? DECIMAL_ROUNDED : DECIMAL_EXACT;
}

struct decimal_text decimal_format(int64_t value, int scale)
{
    struct decimal_text result = {0};
    char backwards[sizeof result.text];
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    size_t size = 0;

    CHECK(scale >= 0 && scale <= SCALE_MAX);
    for (int place = 0; rest > 0 || place <= scale; place++, rest /= 10) {
        if (place == scale && scale > 0)
            backwards[size++] = '.';
        backwards[size++] = (char)('0' + rest % 10);
    }
    if (value < 0)
        backwards[size++] = '-';
    for (size_t i = 0; i < size; i++)
        result.text[i] = backwards[size - 1 - i];
    return result;
}

struct decimal_text decimal_format_short(int64_t value, int scale)
{
    for (; scale > 0 && value % 10 == 0; scale--)
        value /= 10;
    return decimal_format(value, scale);
}
