/*
 * Writing JSON straight into a buffer, with no tree between.
 *
 * `key` names the member inside an object, and is NULL in an array or at the top. Commas are
 * placed by looking at the last byte, so the buffer must start empty or end with a newline.
 */
#pragma once

#include "base/buffer.h"

void json_open_object(struct buffer *out, const char *key);
void json_close_object(struct buffer *out);
void json_open_array(struct buffer *out, const char *key);
void json_close_array(struct buffer *out);

/* NULL is written as null, and bytes that are not UTF-8 as U+FFFD. */
void json_put_text(struct buffer *out, const char *key, const char *text);
void json_put_string(struct buffer *out, const char *key, struct bytes text);

/* Writes nothing if `text` is NULL or empty. */
void json_put_optional(struct buffer *out, const char *key, const char *text);

void json_put_integer(struct buffer *out, const char *key, int64_t value);
void json_put_decimal(struct buffer *out, const char *key, int64_t value, int scale);
void json_put_boolean(struct buffer *out, const char *key, bool value);

/* `json` must be one well-formed value. */
void json_put_raw(struct buffer *out, const char *key, struct bytes json);
