#include "net/http_common.h"

#include <ctype.h>
#include <event2/bufferevent_struct.h>
#include <event2/event.h>
#include <strings.h>

#include "base/decimal.h"

enum { READ_BYTES = 4096, TURN_BYTES = 256 * 1024 };

/* CONNECT is left out: evhttp frames its answer as the start of a tunnel. */
static const struct {
    const char *name;
    enum evhttp_cmd_type type;
} methods[] = {
    {"POST", EVHTTP_REQ_POST},       {"GET", EVHTTP_REQ_GET},       {"HEAD", EVHTTP_REQ_HEAD},
    {"PUT", EVHTTP_REQ_PUT},         {"DELETE", EVHTTP_REQ_DELETE}, {"PATCH", EVHTTP_REQ_PATCH},
    {"OPTIONS", EVHTTP_REQ_OPTIONS}, {"TRACE", EVHTTP_REQ_TRACE},
};

const char *http_method_name(enum evhttp_cmd_type type)
{
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        if (methods[i].type == type)
            return methods[i].name;
    }
    return NULL;
}

enum evhttp_cmd_type http_method_type(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        if (strcmp(methods[i].name, name) == 0)
            return methods[i].type;
    }
    return 0;
}

static bool is_token(const char *name)
{
    const char *end = name;

    while (*end != '\0' && (isalnum((uint8_t)*end) || strchr("-_!#$%&'*+.^`|~", *end) != NULL))
        end++;
    return end > name && *end == '\0';
}

static enum http_framing framing_of_length(const char *value)
{
    if (*value == '\0' || value[strspn(value, "0123456789")] != '\0')
        return FRAMING_AMBIGUOUS;
    return value[strspn(value, "0")] == '\0' ? FRAMING_EMPTY : FRAMING_LENGTH;
}

enum http_framing http_framing(const struct evhttp_request *message)
{
    enum http_framing framing = FRAMING_NONE;

    for (const struct evkeyval *header = TAILQ_FIRST(message->input_headers); header != NULL;
         header = TAILQ_NEXT(header, next)) {
        bool length = strcasecmp(header->key, "Content-Length") == 0;
        bool encoding = strcasecmp(header->key, "Transfer-Encoding") == 0;

        if (!is_token(header->key) || ((length || encoding) && framing != FRAMING_NONE))
            return FRAMING_AMBIGUOUS;
        if (length)
            framing = framing_of_length(header->value);
        else if (encoding && message->minor > 0 && strcasecmp(header->value, "chunked") == 0)
            framing = FRAMING_CHUNKED;
        else if (encoding)
            return FRAMING_AMBIGUOUS;
    }
    return framing;
}

size_t http_wire_limit(size_t head_bytes, size_t body_bytes)
{
    return 2 * (head_bytes + body_bytes) + READ_BYTES;
}

struct bytes http_flatten(struct evbuffer *buffer)
{
    size_t size = evbuffer_get_length(buffer);
    const void *data = size == 0 ? (const void *)"" : evbuffer_pullup(buffer, -1);

    CHECK(data != NULL);
    return bytes_of(data, size);
}

void http_add_length(struct evhttp_request *message, size_t body_bytes)
{
    CHECK(evhttp_add_header(message->output_headers, "Content-Length",
                            decimal_format((int64_t)body_bytes, 0).text) == 0);
}

void http_write_now(struct bufferevent *stream)
{
    event_active(&stream->ev_write, EV_WRITE, 1);
}

void http_read_on(struct bufferevent *stream, size_t read_bytes, size_t turn_bytes)
{
    if (read_bytes >= READ_BYTES && turn_bytes < TURN_BYTES &&
        (bufferevent_get_enabled(stream) & EV_READ) != 0)
        event_active(&stream->ev_read, EV_READ, 1);
}
