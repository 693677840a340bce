/* The native API's answers: JSON, or an RFC 9457 problem document with a stable code. */
#pragma once

#include "net/http_server.h"
#include "wire/notes.h"

enum problem_kind {
    PROBLEM_MALFORMED_JSON,
    PROBLEM_BAD_PARAMETER,
    PROBLEM_UNAUTHORIZED,
    PROBLEM_FORBIDDEN,
    PROBLEM_NOT_FOUND,
    PROBLEM_METHOD_NOT_ALLOWED,
    PROBLEM_CONFLICT,
    PROBLEM_TOO_LATE,
    PROBLEM_REVIEW_CHANGED,
    PROBLEM_REFUSED,
    PROBLEM_BUSY,
    PROBLEM_CURSOR_GONE,
    PROBLEM_TOO_LARGE,
    PROBLEM_INVALID,
    PROBLEM_UNKNOWN_POOL,
    PROBLEM_RATE_LIMITED,
    PROBLEM_BACKLOG_FULL,
    PROBLEM_TOO_MANY_FAILURES,
    PROBLEM_UNAVAILABLE,
};

struct problem {
    enum problem_kind kind;
    const char *detail;
    const struct notes *errors; /* may be NULL */
    const char *receipt_id;     /* may be NULL */
    int64_t retry_after_s;      /* for a 429 or a 503; at least 1 is sent */
};

int problem_status(enum problem_kind kind);
const char *problem_code(enum problem_kind kind);
void problem_write(struct buffer *out, const char *key, const struct problem *problem);

/* Each of these ends the request. */

void problem_reply(struct http_request *request, const struct problem *problem);

/* With a detail and nothing else. */
PRINTF_LIKE(3)
void problem_say(struct http_request *request, enum problem_kind kind, const char *format, ...);

/* With one error, at the top-level field or the query parameter `name`. */
PRINTF_LIKE(4)
void problem_at(struct http_request *request, enum problem_kind kind, const char *name,
                const char *format, ...);

void problem_store_failed(struct http_request *request);
