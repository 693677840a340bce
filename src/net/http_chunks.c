#include "net/http_chunks.h"

#include <event2/event.h>

/* Also more than a pipelined request can have waiting before evhttp first looks at it. */
enum { LINE_BYTES = 64 * 1024 };

bool http_reply_has_endless_line(struct bufferevent *stream, const struct evhttp_request *reply)
{
    struct evbuffer *input = bufferevent_get_input(stream);

    return reply->chunked && reply->ntoread < 0 && evbuffer_get_length(input) > LINE_BYTES &&
           evbuffer_search(input, "\n", 1, NULL).pos < 0;
}

/*
 * A server cannot see a request until it is whole. So evhttp is shown an empty line in place of
 * what it has left untaken. Between chunks it skips that. In a chunk or a body it takes nothing
 * until it can take the whole. In a head it would have refused so much already.
 */
bool http_request_has_endless_line(struct bufferevent *stream, size_t head_bytes,
                                   evbuffer_cb_func on_input, void *context)
{
    struct evbuffer *input = bufferevent_get_input(stream);

    if (evbuffer_get_length(input) <= head_bytes + LINE_BYTES)
        return false;

    struct evbuffer *aside = evbuffer_new();
    CHECK(aside != NULL && evbuffer_remove_cb(input, on_input, context) == 0);
    CHECK(evbuffer_add_buffer(aside, input) == 0 && evbuffer_prepend(input, "\r\n", 2) == 0);
    bufferevent_trigger(stream, EV_READ, 0);

    bool awaits_line = evbuffer_get_length(input) == 0;
    CHECK(evbuffer_drain(input, 2) == 0 && evbuffer_prepend_buffer(input, aside) == 0);
    CHECK(evbuffer_add_cb(input, on_input, context) != NULL);
    evbuffer_free(aside);
    return awaits_line;
}
