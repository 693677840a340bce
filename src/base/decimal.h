/*
 * Decimal text to and from scaled integers, with no floating point on the way. A `scale` of 2
 * makes "12.5" 1250.
 */
#pragma once

#include "base/check.h"

enum decimal_result {
    DECIMAL_EXACT,
    DECIMAL_ROUNDED, /* it had more decimals; the value is the nearest, halves away from zero */
    DECIMAL_TOO_LARGE,
    DECIMAL_INVALID,
};

struct decimal_text {
    char text[24];
};

/* Reads [-]digits[.digits][e[+-]digits]. Sets `*value` only when exact or rounded. */
MUST_USE enum decimal_result decimal_parse(const char *text, int scale, int64_t *value);

/* With exactly `scale` decimals. */
struct decimal_text decimal_format(int64_t value, int scale);

/* With no zeros at the end of the fraction. */
struct decimal_text decimal_format_short(int64_t value, int scale);
