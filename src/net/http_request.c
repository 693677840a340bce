#include "net/http_request.h"

#include "net/url.h"

static bool is_well_framed(const struct evhttp_request *message)
{
    switch (http_framing(message)) {
    case FRAMING_NONE:
    case FRAMING_EMPTY:
        return true;
    case FRAMING_LENGTH:
    case FRAMING_CHUNKED:
        /* evhttp would read the body of these as the next request. */
        return message->type != EVHTTP_REQ_HEAD && message->type != EVHTTP_REQ_TRACE;
    case FRAMING_AMBIGUOUS:
        return false;
    }
    UNREACHABLE();
}

static bool read_query(struct http_request *request, char *rest)
{
    size_t most = 1;

    for (const char *at = rest; at != NULL; at = strchr(at + (*at != '\0'), '&'))
        most++;

    struct http_parameter *parameter = arena_new(&request->arena, most + 1, sizeof *parameter);
    request->query = parameter;
    while (rest != NULL) {
        char *value = strsep(&rest, "&");

        if (*value == '\0')
            continue;

        char *key = strsep(&value, "=");
        if (!url_decode(key, true) || (value != NULL && !url_decode(value, true)))
            return false;
        *parameter++ = (struct http_parameter){key, value != NULL ? value : ""};
    }
    return true;
}

/* Not from evhttp's parse, which takes the first segment of "//a/b" for a host. */
static bool read_target(struct http_request *request, const char *target)
{
    const char *authority = *target == '/' ? NULL : strstr(target, "://");

    if (!url_is_one_word(target))
        return false;
    if (authority != NULL)
        target = authority + 3 + strcspn(authority + 3, "/?");
    else if (*target != '/' && strcmp(target, "*") != 0)
        return false;

    char *query = (char *)arena_copy_text(&request->arena, target);
    char *path = strsep(&query, "?");
    request->path = *path != '\0' ? path : "/";
    return url_decode(path, false) && read_query(request, query);
}

struct http_request *http_request_new(struct evhttp_request *message)
{
    struct arena arena = {0};
    struct http_request *request = arena_new(&arena, 1, sizeof *request);

    request->arena = arena;
    request->message = message;
    if (message->major != 1 || !is_well_framed(message) || !read_target(request, message->uri)) {
        arena_clear(&request->arena);
        return NULL;
    }
    request->body = http_flatten(message->input_buffer);
    return request;
}

void http_request_free(struct http_request *request)
{
    if (request->connection == NULL)
        evhttp_request_free(request->message);
    arena_clear(&request->arena);
}

void http_request_answer(struct http_request *request, int status, const char *content_type,
                         struct bytes body)
{
    struct evhttp_request *message = request->message;

    /* evhttp sends whatever body it is given, even where HTTP allows none. */
    if (status != HTTP_NOCONTENT && status != HTTP_NOTMODIFIED) {
        if (content_type != NULL)
            http_add_header(request, "Content-Type", content_type);
        http_add_length(message, body.size);
        if (body.size > 0 && message->type != EVHTTP_REQ_HEAD)
            CHECK(evbuffer_add(message->output_buffer, body.data, body.size) == 0);
    }
    /* A client that is slow to take the answer must not keep its request's body in memory. */
    evbuffer_drain(message->input_buffer, SIZE_MAX);
    evhttp_send_reply(message, status, NULL, NULL);
}

const char *http_method(const struct http_request *request)
{
    return http_method_name(request->message->type);
}

const char *http_peer(const struct http_request *request)
{
    return request->message->remote_host;
}

struct bytes http_body(const struct http_request *request)
{
    return request->body;
}

const char *http_header(const struct http_request *request, const char *name)
{
    const char *value = evhttp_find_header(request->message->input_headers, name);

    return value == NULL ? NULL : value + strspn(value, " \t");
}

const char *http_path(const struct http_request *request)
{
    return request->path;
}

const struct http_parameter *http_query(const struct http_request *request)
{
    return request->query;
}

const char *http_query_value(const struct http_request *request, const char *key)
{
    const struct http_parameter *parameter = request->query;

    while (parameter->key != NULL && strcmp(parameter->key, key) != 0)
        parameter++;
    return parameter->value;
}

void http_add_header(struct http_request *request, const char *name, const char *value)
{
    if (strpbrk(value, "\r\n") != NULL) {
        struct buffer printable = {0};

        text_add_printable(&printable, value);
        value = arena_copy_text(&request->arena, buffer_text(&printable));
        buffer_clear(&printable);
    }
    CHECK(evhttp_add_header(request->message->output_headers, name, value) == 0);
}
