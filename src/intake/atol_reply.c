#include "intake/atol_reply.h"

#include "api/exchange.h"
#include "base/json_write.h"
#include "wire/atol_report.h"

enum { CODE_TEMPORARY = 50 };

static const struct {
    int http_status, code;
    const char *status; /* NULL leaves the member out */
} kinds[] = {
    [ATOL_NO_PATH] = {404, 40},
    [ATOL_NO_METHOD] = {405, 40},
    [ATOL_BAD_JSON] = {400, 40},
    [ATOL_BAD_MEDIA_TYPE] = {415, 41},
    [ATOL_BAD_LOGIN_REQUEST] = {400, 13},
    [ATOL_WRONG_PASSWORD] = {401, 12},
    [ATOL_NO_TOKEN] = {401, 10},
    [ATOL_EXPIRED_TOKEN] = {401, 11},
    [ATOL_NO_GROUP] = {401, 20},
    [ATOL_NO_OPERATION] = {400, 31},
    [ATOL_NO_RECEIPT] = {400, 30, "fail"},
    [ATOL_INVALID] = {400, 32, "fail"},
    [ATOL_REPEAT] = {400, 33, "wait"},
    [ATOL_LIMITED] = {429, CODE_TEMPORARY},
    [ATOL_UNAVAILABLE] = {500, CODE_TEMPORARY},
    /* Bitrix records any error in a report as the receipt's failure, unless it says `wait`. */
    [ATOL_REPORT_UNAVAILABLE] = {500, CODE_TEMPORARY, "wait"},
};

static void finish(struct atol_reply reply, int http_status, struct buffer *body,
                   const struct atol_error *error)
{
    atol_report_put_error(body, error);
    atol_report_put_timestamp(body, loop_wall_ms(reply.loop));
    json_close_object(body);
    exchange_reply(reply.request, http_status, body);
}

void atol_reply_token(struct atol_reply reply, const char *token)
{
    struct buffer body = {0};

    http_add_header(reply.request, "Cache-Control", "no-store");
    json_open_object(&body, NULL);
    json_put_text(&body, "token", token);
    finish(reply, 200, &body, NULL);
}

void atol_reply_accepted(struct atol_reply reply, struct uuid receipt)
{
    struct buffer body = {0};

    json_open_object(&body, NULL);
    json_put_text(&body, "uuid", uuid_format(receipt).text);
    json_put_text(&body, "status", "wait");
    finish(reply, 200, &body, NULL);
}

void atol_reply_refuse(struct atol_reply reply, struct atol_refusal refusal, const char *format,
                       ...)
{
    struct atol_error error = {"system", kinds[refusal.kind].code,
                               .id = loop_random_uuid(reply.loop)};
    struct arena arena = {0};
    struct buffer body = {0};
    va_list list;

    va_start(list, format);
    error.text = arena_vformat(&arena, format, list);
    va_end(list);
    if (error.code == CODE_TEMPORARY)
        http_add_header(reply.request, "Retry-After",
                        decimal_format(greater(refusal.retry_after_s, 1), 0).text);
    json_open_object(&body, NULL);
    if (refusal.receipt != NULL)
        json_put_text(&body, "uuid", uuid_format(*refusal.receipt).text);
    json_put_optional(&body, "status", kinds[refusal.kind].status);
    finish(reply, kinds[refusal.kind].http_status, &body, &error);
    arena_clear(&arena);
}
