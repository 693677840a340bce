#include "fiscal/product_code.h"

#include <ctype.h>

#include "base/uuid.h"

enum { CODE_SIZE_MAX = 32, GTIN_SIZE = 6, GTIN_DIGITS = 14, EAN_DIGITS = 13, SERIAL_LENGTH = 13 };
enum { PACK_LENGTH = 29, PACK_SERIAL_LENGTH = 11 };

static bool read_hex(struct buffer *out, const char *text, size_t length)
{
    uint8_t code[CODE_SIZE_MAX];
    size_t size = (length + 1) / 3;

    if (length % 3 != 2 || size > sizeof code)
        return false;
    for (size_t i = 0; i < size; i++)
        if (!hex_parse(text + 3 * i, &code[i], 1) || (i > 0 && text[3 * i - 1] != ' '))
            return false;
    buffer_add(out, code, size);
    return true;
}

/* Two bytes that name the kind of code, then its number in six, high byte first. */
static void add_number(struct buffer *out, const char *kind, const char *digits, size_t count)
{
    uint64_t number = 0;

    for (size_t i = 0; i < count; i++)
        number = number * 10 + (uint64_t)(digits[i] - '0');
    buffer_add_text(out, kind);
    for (int i = GTIN_SIZE - 1; i >= 0; i--)
        buffer_add_byte(out, (uint8_t)(number >> 8 * i));
}

static bool add_marked(struct buffer *out, const char *gtin, const char *serial, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (!isgraph((unsigned char)serial[i]))
            return false;
    add_number(out, "\x44\x4D", gtin, GTIN_DIGITS);
    for (size_t i = 0; i < SERIAL_LENGTH; i++)
        buffer_add_byte(out, i < length ? (uint8_t)serial[i] : ' ');
    return true;
}

bool product_code_read(struct buffer *out, const char *text)
{
    size_t length = strlen(text), digits = strspn(text, "0123456789");
    size_t serial_start = strlen("01") + GTIN_DIGITS + strlen("21");

    if (length == EAN_DIGITS && digits == EAN_DIGITS) {
        add_number(out, "\x45\x0D", text, EAN_DIGITS);
        return true;
    }
    /* First, or a GS1 code that has a short serial number could pass for a pack's. */
    if (digits >= serial_start && strncmp(text, "01", 2) == 0 &&
        strncmp(text + serial_start - 2, "21", 2) == 0)
        return add_marked(out, text + 2, text + serial_start, SERIAL_LENGTH);
    if (length == PACK_LENGTH && digits >= GTIN_DIGITS)
        return add_marked(out, text, text + GTIN_DIGITS, PACK_SERIAL_LENGTH);
    return read_hex(out, text, length);
}
