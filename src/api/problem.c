#include "api/problem.h"

#include "base/decimal.h"
#include "base/json_write.h"

static const struct {
    int status;
    const char *code, *title;
} kinds[] = {
    [PROBLEM_MALFORMED_JSON] = {400, "malformed_json", "The body is not JSON"},
    [PROBLEM_BAD_PARAMETER] = {400, "bad_parameter", "A query parameter is wrong"},
    [PROBLEM_UNAUTHORIZED] = {401, "unauthorized", "The token is missing or unknown"},
    [PROBLEM_FORBIDDEN] = {403, "forbidden", "The token does not allow this"},
    [PROBLEM_NOT_FOUND] = {404, "not_found", "Not found"},
    [PROBLEM_METHOD_NOT_ALLOWED] = {405, "method_not_allowed", "Method not allowed"},
    [PROBLEM_CONFLICT] = {409, "conflict", "The external_id is taken by other content"},
    [PROBLEM_TOO_LATE] = {409, "too_late", "The receipt can no longer be cancelled"},
    [PROBLEM_REVIEW_CHANGED] = {409, "review_changed", "The review has changed"},
    [PROBLEM_REFUSED] = {409, "refused", "That cannot be done as things stand"},
    [PROBLEM_BUSY] = {409, "busy", "A backup is under way"},
    [PROBLEM_CURSOR_GONE] = {410, "cursor_gone", "The cursor no longer names a place in the log"},
    [PROBLEM_TOO_LARGE] = {413, "too_large", "The request is too large"},
    [PROBLEM_INVALID] = {422, "invalid", "The request is invalid"},
    [PROBLEM_UNKNOWN_POOL] = {422, "unknown_pool", "The account has no such pool"},
    [PROBLEM_RATE_LIMITED] = {429, "rate_limited", "The account sends too fast"},
    [PROBLEM_BACKLOG_FULL] = {429, "backlog_full", "Too many receipts are waiting"},
    [PROBLEM_TOO_MANY_FAILURES] = {429, "too_many_failures", "Too many wrong tokens"},
    [PROBLEM_UNAVAILABLE] = {503, "unavailable", "Try again later"},
};

int problem_status(enum problem_kind kind)
{
    return kinds[kind].status;
}

const char *problem_code(enum problem_kind kind)
{
    return kinds[kind].code;
}

static int64_t retry_after_s(const struct problem *problem)
{
    int status = problem_status(problem->kind);

    return status == 429 || status == 503 ? greater(problem->retry_after_s, 1) : 0;
}

void problem_write(struct buffer *out, const char *key, const struct problem *problem)
{
    char type[64];

    TEXT_FORMAT(type, "urn:kvit:problem:%s", kinds[problem->kind].code);
    json_open_object(out, key);
    json_put_text(out, "type", type);
    json_put_text(out, "title", kinds[problem->kind].title);
    json_put_integer(out, "status", problem_status(problem->kind));
    json_put_text(out, "code", kinds[problem->kind].code);
    json_put_text(out, "detail", problem->detail);
    if (problem->errors != NULL)
        notes_write(out, "errors", problem->errors);
    json_put_optional(out, "id", problem->receipt_id);
    if (retry_after_s(problem) > 0)
        json_put_integer(out, "retry_after", retry_after_s(problem));
    json_close_object(out);
}

void problem_reply(struct http_request *request, const struct problem *problem)
{
    struct buffer body = {0};

    if (retry_after_s(problem) > 0)
        http_add_header(request, "Retry-After", decimal_format(retry_after_s(problem), 0).text);
    if (problem->kind == PROBLEM_UNAUTHORIZED)
        http_add_header(request, "WWW-Authenticate", "Bearer");
    problem_write(&body, NULL, problem);
    buffer_add_byte(&body, '\n');
    http_reply(request, problem_status(problem->kind), "application/problem+json",
               buffer_bytes(&body));
    buffer_clear(&body);
}

void problem_say(struct http_request *request, enum problem_kind kind, const char *format, ...)
{
    struct arena arena = {0};
    va_list list;

    va_start(list, format);
    problem_reply(request, &(struct problem){kind, arena_vformat(&arena, format, list)});
    va_end(list);
    arena_clear(&arena);
}

void problem_at(struct http_request *request, enum problem_kind kind, const char *name,
                const char *format, ...)
{
    struct arena arena = {0};
    struct notes errors = {.arena = &arena};
    va_list list;

    va_start(list, format);
    const char *detail = arena_vformat(&arena, format, list);
    va_end(list);
    notes_add(&errors, arena_format(&arena, "/%.64s", name), "%s", detail);
    problem_reply(
        request, &(struct problem){kind, arena_format(&arena, "%.64s: %s", name, detail), &errors});
    arena_clear(&arena);
}

void problem_store_failed(struct http_request *request)
{
    problem_say(request, PROBLEM_UNAVAILABLE, "The store failed. Send the same request again.");
}
