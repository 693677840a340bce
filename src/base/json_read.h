/*
 * Reading JSON. The library's types stay behind this header.
 *
 * A parsed tree is strict RFC 8259: its text is well-formed UTF-8 without NUL, no object repeats
 * a key, and numbers keep their digits. A NULL pointer stands for both `null` and "absent", and
 * every function takes it, as it takes a value of the wrong kind, so look-ups can be chained.
 */
#pragma once

#include "base/buffer.h"
#include "base/decimal.h"
#include "base/text.h"

enum {
    JSON_DEPTH_MAX = 32,

    /* Objects and arrays in one text. An object costs the library 800 bytes, and its sender 3. */
    JSON_CONTAINERS_MAX = 20000,
};

enum json_kind { JSON_NULL, JSON_BOOLEAN, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT };

struct json;

/* The caller frees `*root`, which owns everything below it. A byte order mark is skipped. */
MUST_USE bool json_parse(struct bytes text, struct json **root, struct error *error);
void json_free(struct json *root);

/* Likewise without JSON_CONTAINERS_MAX, for the answers of a server that the user has chosen. */
MUST_USE bool json_parse_trusted(struct bytes text, struct json **root, struct error *error);

/* Without a byte order mark, and without white space at either end. */
struct bytes json_trim(struct bytes text);

/*
 * For an array that may be too large to parse whole. Sets up to `capacity` of its elements' texts,
 * and `*count` to how many it has. The array is well-formed if json_parse takes each of them.
 */
MUST_USE bool json_split(struct bytes text, struct bytes *elements, size_t capacity, size_t *count);

enum json_kind json_kind(const struct json *value);

const struct json *json_get(const struct json *object, const char *key);

/* The elements of an array. */
size_t json_count(const struct json *array);
const struct json *json_at(const struct json *array, size_t index);

/* for (struct json_member m = json_first(object); m.key != NULL; m = json_next(m)) */
struct json_member {
    const char *key;
    const struct json *value;
    const void *place;
};

struct json_member json_first(const struct json *object);
struct json_member json_next(struct json_member member);

/* NULL unless it is a string. */
const char *json_text(const struct json *value);
bool json_is_true(const struct json *value);

/* A number as decimal_parse reads it; anything else is DECIMAL_INVALID. */
MUST_USE enum decimal_result json_decimal(const struct json *value, int scale, int64_t *scaled);

/* A whole number in [least, most]. 1.0 is whole. */
MUST_USE bool json_integer(const struct json *value, int64_t least, int64_t most, int64_t *integer);

/* Appends the value as compact JSON. */
void json_print(struct buffer *out, const struct json *value);
