/*
 * What most handlers of the native API do: read a parameter or the body, and answer with JSON.
 * A reader that returns false has answered the request with a problem.
 */
#pragma once

#include "api/problem.h"
#include "base/json_read.h"

enum { PAGE_DEFAULT = 100, PAGE_MAX = 1000, EXCHANGE_BYTES_MAX = 1 << 20 };

/* NULL if the parameter is absent or empty. */
const char *exchange_text(const struct http_request *request, const char *key);

/* These leave `*value` as it is if the parameter is absent or empty. */
MUST_USE bool exchange_integer(struct http_request *request, const char *key, int64_t least,
                               int64_t most, int64_t *value);
MUST_USE bool exchange_time(struct http_request *request, const char *key, int64_t *unix_ms);
MUST_USE bool exchange_limit(struct http_request *request, size_t *limit);

/* A parameter that is one of two words, and by default the first. */
MUST_USE bool exchange_either(struct http_request *request, const char *key, const char *usual,
                              const char *other, bool *is_other);

/* `limit`, and an `after` that is a number. */
MUST_USE bool exchange_page(struct http_request *request, int64_t *after, size_t *limit);

/* The caller frees `*root`. */
MUST_USE bool exchange_json(struct http_request *request, struct json **root);

void exchange_say_malformed(struct http_request *request, const char *place,
                            const struct error *error);

/* Ends the request, and clears `body`. */
void exchange_reply(struct http_request *request, int status, struct buffer *body);

/* Begins {"items": [, and ends it with ], "next": CURSOR} and a 200. `next` is NULL at the end. */
void exchange_open_list(struct buffer *body);
void exchange_reply_list(struct http_request *request, struct buffer *body, const char *next);

/* Likewise with a cursor that is a number, or 0 at the end. */
void exchange_reply_page(struct http_request *request, struct buffer *body, int64_t next);
