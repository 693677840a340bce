/*
 * evhttp sets no limit on the line that starts a chunk, and searches all of it after each read,
 * which takes quadratic time. These say whether it waits for the end of a line that is far too
 * long. Ask once a turn while a message arrives, and not from a callback of evhttp or the stream.
 */
#pragma once

#include "net/http_common.h"

bool http_reply_has_endless_line(struct bufferevent *stream, const struct evhttp_request *reply);

/*
 * The stream must not defer its callbacks. `on_input` is the callback of its input, which sees
 * nothing of the check.
 */
bool http_request_has_endless_line(struct bufferevent *stream, size_t head_bytes,
                                   evbuffer_cb_func on_input, void *context);
