#include "fiscal/document.h"

#include <inttypes.h>

#include "base/decimal.h"
#include "base/text.h"

/* The keys of a QR string, as bits of a set. */
enum { QR_TIME = 1, QR_TOTAL = 2, QR_SERIAL = 4, QR_NUMBER = 8, QR_SIGN = 16, QR_OPERATION = 32 };
enum { QR_ALL = 2 * QR_OPERATION - 1 };

struct qr_text document_qr(const struct attributes *attributes)
{
    int64_t seconds = attributes->time.seconds;
    struct qr_text qr;

    TEXT_FORMAT(qr.text, "t=%s&s=%s&fn=%s&i=%" PRIu32 "&fp=%" PRIu32 "&n=%d",
                calendar_format(seconds, "%Y%m%dT%H%M").text,
                decimal_format(attributes->total_kopecks, 2).text, attributes->serial,
                attributes->number, attributes->sign, (int)attributes->operation);
    return qr;
}

static bool read_u32(const char *text, uint32_t *value)
{
    int64_t number;

    if (!text_to_integer(text, 0, UINT32_MAX, &number))
        return false;
    *value = (uint32_t)number;
    return true;
}

static bool read_time(const char *text, struct local_time *time)
{
    size_t length = strlen(text);
    int64_t seconds;

    if ((length != 13 && length != 15) ||
        !calendar_parse(text, length == 13 ? "%Y%m%dT%H%M" : "%Y%m%dT%H%M%S", &seconds) ||
        seconds < 0 || seconds > UINT32_MAX)
        return false;

    /* Without its seconds, it must not blunt a time that is already known. */
    if (length == 15 || seconds / 60 != time->seconds / 60)
        time->seconds = seconds;
    return true;
}

/* The key's bit; 0 for a key that is not ours to read; -1 for a bad value. */
static int read_pair(const char *key, const char *value, struct attributes *told)
{
    int64_t number;

    if (text_equal(key, "t"))
        return read_time(value, &told->time) ? QR_TIME : -1;
    if (text_equal(key, "i"))
        return read_u32(value, &told->number) ? QR_NUMBER : -1;
    if (text_equal(key, "fp"))
        return read_u32(value, &told->sign) ? QR_SIGN : -1;
    if (text_equal(key, "s")) {
        bool exact = decimal_parse(value, 2, &told->total_kopecks) == DECIMAL_EXACT;
        return exact && told->total_kopecks >= 0 ? QR_TOTAL : -1;
    }
    if (text_equal(key, "fn")) {
        TEXT_COPY(told->serial, value);
        bool whole = strlen(value) == SERIAL_SIZE - 1;
        return whole && strspn(value, "0123456789") == SERIAL_SIZE - 1 ? QR_SERIAL : -1;
    }
    if (text_equal(key, "n")) {
        if (!text_to_integer(value, OPERATION_SELL, OPERATION_BUY_REFUND, &number))
            return -1;
        told->operation = (enum operation)number;
        return QR_OPERATION;
    }
    return 0;
}

bool document_read_qr(const char *text, struct attributes *attributes)
{
    struct attributes told = *attributes;
    char copy[2 * sizeof(struct qr_text)], *rest = copy;
    int seen = 0;

    if (text == NULL || strlen(text) >= sizeof copy)
        return false;
    TEXT_COPY(copy, text);
    while (rest != NULL) {
        char *value = strsep(&rest, "&");
        const char *key = strsep(&value, "=");
        int bit = value == NULL ? -1 : read_pair(key, value, &told);

        if (bit < 0 || (seen & bit) != 0)
            return false;
        seen |= bit;
    }
    if (seen != QR_ALL)
        return false;
    *attributes = told;
    return true;
}
