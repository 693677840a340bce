#include "base/json_write.h"

#include "base/decimal.h"
#include "base/text.h"

static void add_string(struct buffer *out, struct bytes rest)
{
    buffer_add_byte(out, '"');
    while (rest.size > 0) {
        size_t size = text_plain_size(rest);

        buffer_add(out, rest.data, size);
        if (size == rest.size)
            break;

        uint8_t byte = rest.data[size];
        if (byte == '"' || byte == '\\')
            buffer_add(out, (uint8_t[]){'\\', byte}, 2);
        else
            buffer_format(out, "\\u%04x", byte < ' ' ? byte : 0xFFFDU);
        rest = bytes_of(rest.data + size + 1, rest.size - size - 1);
    }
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
