#include "fiscal/party.h"

#include <strings.h>

#include "base/text.h"
#include "fiscal/cp866.h"

enum { NATIONAL_DIGITS = 10, PHONE_DIGITS_MAX = 15 };

/* Whether the digit after the first `count` is their check digit. */
static bool has_check_digit(const char *inn, size_t count)
{
    static const int weights[] = {3, 7, 2, 4, 10, 3, 5, 9, 4, 6, 8};
    int sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += (inn[i] - '0') * weights[COUNT_OF(weights) - count + i];
    return sum % 11 % 10 == inn[count] - '0';
}

bool party_is_inn(const char *text)
{
    size_t length = strspn(text, "0123456789");

    if (text[length] != '\0')
        return false;
    if (length == 10)
        return has_check_digit(text, 9);
    return length == 12 && has_check_digit(text, 10) && has_check_digit(text, 11);
}

static bool is_invisible(int32_t character)
{
    return character <= ' ' || (character >= 0x7F && character <= 0xA0) || character == 0xAD ||
           (character >= 0x2000 && character <= 0x200F) ||
           (character >= 0x2028 && character <= 0x202F) ||
           (character >= 0x205F && character <= 0x2069) || character == 0xFEFF;
}

struct bytes party_trim(const char *text)
{
    struct bytes kept = bytes_of_text(text);

    for (struct bytes rest = kept; rest.size > 0 && is_invisible(text_take_character(&rest));)
        kept = rest;
    while (kept.size > 0) {
        size_t start = kept.size - 1;

        while (start > 0 && (kept.data[start] & 0xC0) == 0x80)
            start--;

        struct bytes last = bytes_of(kept.data + start, kept.size - start);
        if (!is_invisible(text_take_character(&last)))
            break;
        kept.size = start;
    }
    return kept;
}

bool party_is_none(const char *text)
{
    struct bytes word = party_trim(text != NULL ? text : "");

    return word.size == strlen("none") &&
           strncasecmp((const char *)word.data, "none", word.size) == 0;
}

/*
 * Mobiles are 9xx, and areas 3xx, 4xx and 8xx. There are no areas 849, 88x and 89x: those are a
 * leading 8 and a number that is a digit short.
 */
static bool is_russian(const char *national)
{
    if (national[0] == '8')
        return national[1] < '8' && strncmp(national, "849", 3) != 0;
    return national[0] == '3' || national[0] == '4' || national[0] == '9';
}

/* `phone` is "+" and `count` digits, which came without the "+". */
static struct phone add_country(struct phone phone, size_t count)
{
    char *digits = phone.text + 1;

    /* Kazakhstan's 7xx shares the country code, but alone it is a 7 and nine digits. */
    if (count == NATIONAL_DIGITS + 1 && (digits[0] == '7' || digits[0] == '8') &&
        (is_russian(digits + 1) || digits[1] == '7')) {
        digits[0] = '7';
    } else if (count == NATIONAL_DIGITS && is_russian(digits)) {
        memmove(digits + 1, digits, count);
        digits[0] = '7';
    } else {
        memmove(phone.text, digits, count + 1);
        phone.doubt = PHONE_NO_COUNTRY;
    }
    return phone;
}

struct phone party_read_phone(struct bytes text)
{
    struct phone phone = {"+"};
    char *digits = phone.text + 1;
    size_t count = 0;
    bool has_plus = false;

    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];

        if (byte >= '0' && byte <= '9' && count < sizeof phone.text - 2)
            digits[count++] = (char)byte;
        else if (byte == '+' && count == 0 && !has_plus)
            has_plus = true;
        else if (byte != CP866_NO_BREAK_SPACE && strchr(" ().-", byte) == NULL)
            return (struct phone){0};
    }
    if (count == 0)
        return (struct phone){0};
    if (!has_plus)
        return add_country(phone, count);
    if (digits[0] == '7' && count != NATIONAL_DIGITS + 1) {
        phone.doubt = PHONE_ODD_LENGTH;
    } else if (digits[0] == '8' && digits[1] == '9' && count == NATIONAL_DIGITS + 1) {
        digits[0] = '7';
        phone.doubt = PHONE_PLUS_EIGHT;
    }
    return phone;
}

bool party_is_whole_phone(const struct phone *phone)
{
    size_t count = strlen(phone->text) - (phone->text[0] == '+');

    return count >= NATIONAL_DIGITS && count <= PHONE_DIGITS_MAX;
}

bool party_is_email(struct bytes text)
{
    size_t signs = 0;

    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == ' ' || text.data[i] == CP866_NO_BREAK_SPACE)
            return false;
        signs += text.data[i] == '@';
    }
    return signs == 1 && text.data[0] != '@' && text.data[text.size - 1] != '@';
}
