#include "fiscal/party.h"

enum { NO_BREAK_SPACE = 0xFF, NATIONAL_DIGITS = 10, PHONE_DIGITS_MAX = 15 };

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
        else if (byte != NO_BREAK_SPACE && strchr(" ().-", byte) == NULL)
            return (struct phone){0};
    }
    if (has_plus && count > 0)
        return phone;
    if (count == NATIONAL_DIGITS)
        memmove(digits + 1, digits, count);
    else if (count != NATIONAL_DIGITS + 1 || (digits[0] != '7' && digits[0] != '8'))
        return (struct phone){0};
    digits[0] = '7';
    return phone;
}

bool party_is_whole_phone(const struct phone *phone)
{
    size_t length = strlen(phone->text);

    return length > NATIONAL_DIGITS && length <= 1 + PHONE_DIGITS_MAX;
}

bool party_is_email(struct bytes text)
{
    size_t signs = 0;

    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == ' ' || text.data[i] == NO_BREAK_SPACE)
            return false;
        signs += text.data[i] == '@';
    }
    return signs == 1 && text.data[0] != '@' && text.data[text.size - 1] != '@';
}
