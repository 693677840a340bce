#include "base/uuid.h"

#include <openssl/crypto.h>

/* The bytes between dashes. */
static const size_t groups[] = {4, 2, 2, 2, 6};

struct uuid uuid_from_random(const uint8_t *bytes)
{
    struct uuid uuid;

    memcpy(uuid.bytes, bytes, sizeof uuid.bytes);
    uuid.bytes[6] = (uuid.bytes[6] & 0x0F) | 0x40;
    uuid.bytes[8] = (uuid.bytes[8] & 0x3F) | 0x80;
    return uuid;
}

struct uuid_text uuid_format(struct uuid uuid)
{
    struct uuid_text result;
    char *text = result.text;

    for (size_t i = 0, at = 0; i < COUNT_OF(groups); at += groups[i++]) {
        if (i > 0)
            *text++ = '-';
        hex_format(text, bytes_of(uuid.bytes + at, groups[i]));
        text += 2 * groups[i];
    }
    return result;
}

bool uuid_parse(const char *text, struct uuid *uuid)
{
    for (size_t i = 0, at = 0; i < COUNT_OF(groups); at += groups[i++]) {
        if ((i > 0 && *text++ != '-') || !hex_parse(text, uuid->bytes + at, groups[i]))
            return false;
        text += 2 * groups[i];
    }
    return *text == '\0';
}

void hex_format(char *text, struct bytes bytes)
{
    static const char digits[] = "0123456789abcdef";

    for (size_t i = 0; i < bytes.size; i++) {
        *text++ = digits[bytes.data[i] >> 4];
        *text++ = digits[bytes.data[i] & 0x0F];
    }
    *text = '\0';
}

bool hex_parse(const char *text, uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++, text += 2) {
        int high = OPENSSL_hexchar2int((unsigned char)text[0]);
        int low = high < 0 ? -1 : OPENSSL_hexchar2int((unsigned char)text[1]);

        if (low < 0)
            return false;
        bytes[i] = (uint8_t)(high << 4 | low);
    }
    return true;
}
