#include "drivers/atol/atol_value.h"

static enum decimal_result read_number(const struct json *value, int scale, int64_t *scaled)
{
    char text[40];

    if (json_kind(value) != JSON_STRING)
        return json_decimal(value, scale, scaled);
    if (!atol_value_text(value, text, sizeof text))
        return DECIMAL_INVALID;
    return decimal_parse(text, scale, scaled);
}

bool atol_value_decimal(const struct json *value, int scale, int64_t *scaled)
{
    int64_t number = 0;
    enum decimal_result result = read_number(value, scale, &number);

    if ((result != DECIMAL_EXACT && result != DECIMAL_ROUNDED) || number < 0)
        return false;
    *scaled = number;
    return true;
}

bool atol_value_integer(const struct json *value, int64_t most, int64_t *integer)
{
    int64_t number;

    if (read_number(value, 0, &number) != DECIMAL_EXACT || number < 0 || number > most)
        return false;
    *integer = number;
    return true;
}

bool atol_value_u32(const struct json *value, uint32_t *number)
{
    int64_t integer;

    if (!atol_value_integer(value, UINT32_MAX, &integer))
        return false;
    *number = (uint32_t)integer;
    return true;
}

bool atol_value_text(const struct json *value, char *field, size_t size)
{
    const char *text = json_text(value);
    struct decimal_text digits;
    int64_t number;

    if (json_integer(value, 0, INT64_MAX, &number)) {
        digits = decimal_format(number, 0);
        text = digits.text;
    }
    if (text == NULL)
        return false;

    text += strspn(text, " ");
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == ' ')
        length--;
    if (length == 0 || length >= size)
        return false;
    memcpy(field, text, length);
    field[length] = '\0';
    return true;
}

bool atol_value_time(const struct json *value, struct local_time *time)
{
    struct local_time parsed;

    if (json_text(value) == NULL || !calendar_parse_local(json_text(value), &parsed))
        return false;
    *time = parsed;
    return true;
}
