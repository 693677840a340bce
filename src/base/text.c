#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static bool is_continuation(uint8_t byte)
{
    return (byte & 0xC0) == 0x80;
}

/* Removes the last character of a field that was cut short, if it is no longer whole. */
static void mend_cut(char *field, size_t length)
{
    size_t start = length;

    while (start > 0 && is_continuation((uint8_t)field[--start]))
        continue;
    struct bytes last = bytes_of(field + start, length - start);
    if (last.size > 0 && text_take_character(&last) < 0)
        field[start] = '\0';
}

bool text_equal(const char *a, const char *b)
{
    return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

int text_order(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void text_copy(char *field, size_t size, const char *text)
{
    if (memccpy(field, text == NULL ? "" : text, '\0', size) == NULL) {
        field[size - 1] = '\0';
        mend_cut(field, size - 1);
    }
}

void text_format(char *field, size_t size, const char *format, ...)
{
    va_list list;

    va_start(list, format);
    int length = vsnprintf(field, size, format, list);
    va_end(list);
    CHECK(length >= 0);
    if ((size_t)length >= size)
        mend_cut(field, size - 1);
}

size_t text_length(const char *text)
{
    size_t length = 0;

    for (; *text != '\0'; text++)
        length += !is_continuation((uint8_t)*text);
    return length;
}

int32_t text_take_multibyte(struct bytes *rest)
{
    static const int32_t least[] = {0, 0x80, 0x800, 0x10000};
    uint8_t first = *rest->data++;
    size_t more = first >= 0xF0 ? 3 : first >= 0xE0 ? 2 : 1;
    int32_t character = first & (0x3F >> more);

    rest->size--;
    if (first < 0xC0 || first > 0xF4 || more > rest->size)
        return -1;
    for (size_t i = 0; i < more; i++) {
        if (!is_continuation(rest->data[i]))
            return -1;
        character = character << 6 | (rest->data[i] & 0x3F);
    }
    if (character < least[more] || character > 0x10FFFF || (character & ~0x7FF) == 0xD800)
        return -1;
    *rest = bytes_of(rest->data + more, rest->size - more);
    return character;
}

size_t text_plain_size(struct bytes text)
{
    struct bytes rest = text;

    for (struct bytes after = rest; rest.size > 0; rest = after) {
        int32_t character = text_take_character(&after);

        if (character < ' ' || character == '"' || character == '\\')
            break;
    }
    return text.size - rest.size;
}

struct bytes text_mend(struct arena *arena, struct bytes text)
{
    struct buffer mended = {0};

    if (text_plain_size(text) == text.size)
        return text;
    while (text.size > 0) {
        const uint8_t *start = text.data;

        if (text_take_character(&text) > 0)
            buffer_add(&mended, start, (size_t)(text.data - start));
        else
            buffer_add_text(&mended, "\uFFFD");
    }
    text = arena_copy(arena, buffer_bytes(&mended));
    buffer_clear(&mended);
    return text;
}

void text_add_printable(struct buffer *out, const char *text)
{
    for (struct bytes rest = bytes_of_text(text); rest.size > 0;) {
        const uint8_t *start = rest.data;
        int32_t character = text_take_character(&rest);

        if (character < ' ' || (character >= 0x7F && character < 0xA0))
            buffer_format(out, "\\x%02x", rest.data[-1]);
        else
            buffer_add(out, start, (size_t)(rest.data - start));
    }
}

bool text_to_integer(const char *text, int64_t least, int64_t most, int64_t *value)
{
    char *end;

    if (!isdigit((unsigned char)text[text[0] == '-']))
        return false;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    if (errno != 0 || *end != '\0' || number < least || number > most)
        return false;
    *value = number;
    return true;
}
