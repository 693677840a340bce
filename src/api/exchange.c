#include "api/exchange.h"

#include <inttypes.h>

#include "base/calendar.h"
#include "base/json_write.h"

const char *exchange_text(const struct http_request *request, const char *key)
{
    const char *text = http_query_value(request, key);

    return text_equal(text, "") ? NULL : text;
}

bool exchange_integer(struct http_request *request, const char *key, int64_t least, int64_t most,
                      int64_t *value)
{
    const char *text = exchange_text(request, key);

    if (text == NULL || text_to_integer(text, least, most, value))
        return true;
    problem_at(request, PROBLEM_BAD_PARAMETER, key,
               "must be a whole number from %" PRId64 " to %" PRId64, least, most);
    return false;
}

bool exchange_time(struct http_request *request, const char *key, int64_t *unix_ms)
{
    const char *text = exchange_text(request, key);
    struct local_time time;

    if (text == NULL)
        return true;
    if (!calendar_parse_local(text, &time) || !time.has_offset) {
        problem_at(request, PROBLEM_BAD_PARAMETER, key,
                   "must be a time with its zone, like 2027-01-02T09:00:00Z (write + as %%2B)");
        return false;
    }
    *unix_ms = (time.seconds - time.offset_s) * SECOND_MS;

    const char *fraction = strchr(text, '.');
    for (int scale = 100; fraction != NULL && scale > 0 && strspn(++fraction, "0123456789") > 0;
         scale /= 10)
        *unix_ms += (int64_t)(*fraction - '0') * scale;
    return true;
}

bool exchange_either(struct http_request *request, const char *key, const char *usual,
                     const char *other, bool *is_other)
{
    const char *text = exchange_text(request, key);

    *is_other = text_equal(text, other);
    if (text == NULL || *is_other || text_equal(text, usual))
        return true;
    problem_at(request, PROBLEM_BAD_PARAMETER, key, "must be %s or %s", usual, other);
    return false;
}

bool exchange_limit(struct http_request *request, size_t *limit)
{
    int64_t value = (int64_t)*limit;
    bool is_valid = exchange_integer(request, "limit", 1, PAGE_MAX, &value);

    *limit = (size_t)value;
    return is_valid;
}

bool exchange_page(struct http_request *request, int64_t *after, size_t *limit)
{
    return exchange_integer(request, "after", 0, INT64_MAX, after) &&
           exchange_limit(request, limit);
}

void exchange_say_malformed(struct http_request *request, const char *place,
                            const struct error *error)
{
    problem_say(request, PROBLEM_MALFORMED_JSON, "Cannot read %s: %s.", place, error->text);
}

bool exchange_json(struct http_request *request, struct json **root)
{
    struct error error;

    *root = NULL;
    if (http_body(request).size > EXCHANGE_BYTES_MAX)
        TEXT_COPY(error.text, "it is longer than 1 MiB");
    else if (json_parse(http_body(request), root, &error))
        return true;
    exchange_say_malformed(request, "the body", &error);
    return false;
}

void exchange_reply(struct http_request *request, int status, struct buffer *body)
{
    buffer_add_byte(body, '\n');
    http_reply(request, status, "application/json; charset=utf-8", buffer_bytes(body));
    buffer_clear(body);
}

void exchange_open_list(struct buffer *body)
{
    json_open_object(body, NULL);
    json_open_array(body, "items");
}

void exchange_reply_list(struct http_request *request, struct buffer *body, const char *next)
{
    json_close_array(body);
    json_put_text(body, "next", next);
    json_close_object(body);
    exchange_reply(request, 200, body);
}

void exchange_reply_page(struct http_request *request, struct buffer *body, int64_t next)
{
    struct decimal_text cursor = decimal_format(next, 0);

    exchange_reply_list(request, body, next == 0 ? NULL : cursor.text);
}
