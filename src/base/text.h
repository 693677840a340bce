/* NUL-terminated UTF-8 text. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

/* NULL equals only NULL. */
bool text_equal(const char *a, const char *b);

/* For qsort and bsearch, over an array of texts. */
int text_order(const void *a, const void *b);

/* Both fill a fixed field, cutting what does not fit at a character's edge. NULL copies as "". */
void text_copy(char *field, size_t size, const char *text);
PRINTF_LIKE(3) void text_format(char *field, size_t size, const char *format, ...);

#define TEXT_COPY(field, text) text_copy(field, sizeof(field), text)
#define TEXT_FORMAT(field, ...) text_format(field, sizeof(field), __VA_ARGS__)

/* The ending of an English noun that follows the count. */
static inline const char *text_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

/* The length in characters. */
size_t text_length(const char *text);

/* The part of text_take_character that is not for Latin and Cyrillic letters. */
int32_t text_take_multibyte(struct bytes *rest);

/*
 * Takes one character off the front of `rest`, which must not be empty. Returns -1, having taken
 * one byte, where that is not well-formed UTF-8.
 */
static inline int32_t text_take_character(struct bytes *rest)
{
    const uint8_t *data = rest->data;

    if (data[0] < 0x80) {
        *rest = bytes_of(data + 1, rest->size - 1);
        return data[0];
    }
    if ((data[0] & 0xFE) == 0xD0 && rest->size > 1 && (data[1] & 0xC0) == 0x80) {
        *rest = bytes_of(data + 2, rest->size - 2);
        return (data[0] & 0x1F) << 6 | (data[1] & 0x3F);
    }

    struct bytes copy = *rest; /* so that the caller's can stay in registers */
    int32_t character = text_take_multibyte(&copy);
    *rest = copy;
    return character;
}

/* How much of the start is UTF-8 that needs no escape inside a JSON string. */
size_t text_plain_size(struct bytes text);

/* With U+FFFD for each NUL and each byte that is not UTF-8. It may be `text` itself. */
struct bytes text_mend(struct arena *arena, struct bytes text);

/* Appends `text` for a log or a terminal: control characters and stray bytes become \xNN. */
void text_add_printable(struct buffer *out, const char *text);

/* Reads all of `text` as a whole number in [least, most]: digits only, after an optional minus. */
MUST_USE bool text_to_integer(const char *text, int64_t least, int64_t most, int64_t *value);

/* Why something failed, in words for a person. */
struct error {
    char text[512];
};

/* Sets the text, and is false, so that a caller can `return FAIL(error, ...)`. */
#define FAIL(error, ...) (TEXT_FORMAT((error)->text, __VA_ARGS__), false)
