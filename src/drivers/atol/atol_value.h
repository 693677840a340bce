/*
 * Single values in the service's replies. Its versions disagree on which numbers are strings, so
 * each reader takes both. One that returns false has changed nothing.
 */
#pragma once

#include "base/calendar.h"
#include "base/json_read.h"

/* Not negative. Further decimals are rounded off: the service computes in floating point. */
bool atol_value_decimal(const struct json *value, int scale, int64_t *scaled);

/* A whole number from 0 to `most`. */
bool atol_value_integer(const struct json *value, int64_t most, int64_t *integer);
bool atol_value_u32(const struct json *value, uint32_t *number);

/* Without the spaces that pad it. False if nothing is left, or more than the field holds. */
bool atol_value_text(const struct json *value, char *field, size_t size);

bool atol_value_time(const struct json *value, struct local_time *time);
