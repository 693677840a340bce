#include "base/json_write.h"

#include "base/decimal.h"
#include "base/text.h"

static void add_string(struct buffer *out, struct bytes rest)
{
    const uint8_t *plain = rest.data; /* the start of what needs no escape */

    buffer_add_byte(out, '"');
    while (rest.size > 0) {
        const uint8_t *start = rest.data;
        int32_t character = text_take_character(&rest);

        if (character >= ' ' && character != '"' && character != '\\')
            continue;
        buffer_add(out, plain, (size_t)(start - plain));
        plain = rest.data;
        if (character >= ' ')
            buffer_format(out, "\\%c", character);
        else
            buffer_format(out, "\\u%04x", character < 0 ? 0xFFFDU : (unsigned)character);
    }
    buffer_add(out, plain, (size_t)(rest.data - plain));
    buffer_add_byte(out, '"');
}

static void begin(struct buffer *out, const char *key)
{
    uint8_t last = out->size == 0 ? '\n' : out->data[out->size - 1];

    if (last != '\n' && last != '{' && last != '[')
        buffer_add_byte(out, ',');
    if (key != NULL) {
        add_string(out, bytes_of_text(key));
        buffer_add_byte(out, ':');
    }
}

void json_put_raw(struct buffer *out, const char *key, struct bytes json)
{
    begin(out, key);
    buffer_add(out, json.data, json.size);
}

void json_open_object(struct buffer *out, const char *key)
{
    json_put_raw(out, key, bytes_of_text("{"));
}

void json_close_object(struct buffer *out)
{
    buffer_add_byte(out, '}');
}

void json_open_array(struct buffer *out, const char *key)
{
    json_put_raw(out, key, bytes_of_text("["));
}

void json_close_array(struct buffer *out)
{
    buffer_add_byte(out, ']');
}

void json_put_string(struct buffer *out, const char *key, struct bytes text)
{
    begin(out, key);
    add_string(out, text);
}

void json_put_text(struct buffer *out, const char *key, const char *text)
{
    if (text == NULL)
        json_put_raw(out, key, bytes_of_text("null"));
    else
        json_put_string(out, key, bytes_of_text(text));
}

void json_put_optional(struct buffer *out, const char *key, const char *text)
{
    if (text != NULL && text[0] != '\0')
        json_put_text(out, key, text);
}

void json_put_decimal(struct buffer *out, const char *key, int64_t value, int scale)
{
    json_put_raw(out, key, bytes_of_text(decimal_format(value, scale).text));
}

void json_put_integer(struct buffer *out, const char *key, int64_t value)
{
    json_put_decimal(out, key, value, 0);
}

void json_put_boolean(struct buffer *out, const char *key, bool value)
{
    json_put_raw(out, key, bytes_of_text(value ? "true" : "false"));
}
