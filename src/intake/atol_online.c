#include "intake/atol_online.h"

#include <stdlib.h>
#include <strings.h>

#include "api/exchange.h"
#include "base/memory.h"
#include "intake/atol_reply.h"
#include "intake/atol_session.h"
#include "intake/intake.h"
#include "store/queries.h"
#include "wire/atol_report.h"

enum { VERSION, GROUP_CODE, OPERATION, UUID = OPERATION }; /* a path's arguments */

enum { LOGIN_BYTES_MAX = 16 << 10 }; /* a stranger gets no more than this parsed */

#define BAD_REQUEST "Некорректный запрос: "
#define INVALID_RECEIPT "Ошибка валидации входного чека. Ошибочные поля : "

#define REFUSE(reply, kind, ...) atol_reply_refuse(reply, (struct atol_refusal){kind}, __VA_ARGS__)

static struct atol_reply reply_to(const struct call *call)
{
    return (struct atol_reply){call->request, call->services->loop};
}

static int64_t now_s(const struct call *call)
{
    return loop_wall_ms(call->services->loop) / SECOND_MS;
}

void atol_online_refuse_path(const struct call *call)
{
    REFUSE(reply_to(call), ATOL_NO_PATH,
           BAD_REQUEST "there is no such path. Under /possystem/v4 and /possystem/v5 there are "
                       "/getToken, /{group_code}/{operation} and /{group_code}/report/{uuid}");
}

/* The steps that requests share. Each answers the request if it refuses it. */

static bool check_route(const struct call *call, bool takes_get, bool takes_post)
{
    const char *version = call->arguments[VERSION], *method = http_method(call->request);
    const char *allowed = !takes_get ? "POST" : takes_post ? "GET, POST" : "GET";

    if (!text_equal(version, "v4") && !text_equal(version, "v5")) {
        atol_online_refuse_path(call);
        return false;
    }
    if (text_equal(method, "POST")
            ? takes_post
            : takes_get && (text_equal(method, "GET") || text_equal(method, "HEAD")))
        return true;
    http_add_header(call->request, "Allow", allowed);
    REFUSE(reply_to(call), ATOL_NO_METHOD, BAD_REQUEST "this path takes %s", allowed);
    return false;
}

/* The pool that the path names, if the session's account has it. */
static const struct pool *enter_group(const struct call *call, const struct caller **caller)
{
    const char *token = http_header(call->request, "Token");

    if (token == NULL || token[0] == '\0')
        token = http_query_value(call->request, "token");
    struct atol_session session = atol_session_check(call->services->store, call->services->gate,
                                                     token != NULL ? token : "", now_s(call));
    const struct pool *pool =
        session.caller == NULL ? NULL : caller_pool(session.caller, call->arguments[GROUP_CODE]);

    if (session.has_expired)
        REFUSE(reply_to(call), ATOL_EXPIRED_TOKEN, "Переданный токен не активен");
    else if (session.caller == NULL)
        REFUSE(reply_to(call), ATOL_NO_TOKEN, "Не распознан токен запроса");
    else if (pool == NULL)
        REFUSE(reply_to(call), ATOL_NO_GROUP,
               "Код группы, указанный в запросе, не соответствует токену");
    *caller = session.caller;
    return pool;
}

/* The caller frees `*root`. Some clients name no type at all. */
static bool read_body(const struct call *call, size_t bytes_max, struct json **root)
{
    static const char json[] = "application/json";
    const char *type = http_header(call->request, "Content-Type");
    size_t length = type == NULL ? 0 : strcspn(type, "; \t");
    struct bytes body = http_body(call->request);
    struct error error;

    if (length > 0 && (length != strlen(json) || strncasecmp(type, json, length) != 0))
        REFUSE(reply_to(call), ATOL_BAD_MEDIA_TYPE, "Некорректный Content-Type: %.100s", type);
    else if (body.size > bytes_max)
        REFUSE(reply_to(call), ATOL_BAD_JSON, BAD_REQUEST "the body has %zu bytes; at most %zu fit",
               body.size, bytes_max);
    else if (!json_parse(body, root, &error))
        REFUSE(reply_to(call), ATOL_BAD_JSON, BAD_REQUEST "cannot read the body: %s", error.text);
    else
        return true;
    return false;
}

/* Logging in */

static void log_in(const struct call *call, const char *login, const char *password)
{
    bool has_login = login != NULL && login[0] != '\0';
    bool has_password = password != NULL && password[0] != '\0';

    if (!has_login || !has_password) {
        REFUSE(reply_to(call), ATOL_BAD_LOGIN_REQUEST,
               "Ошибка валидации входящего запроса. Ошибочные поля : %s: a string is required",
               has_login      ? "#/pass"
               : has_password ? "#/login"
                              : "#/login, #/pass");
        return;
    }
    struct clearance clearance = gate_check(
        call->services->gate, (struct credentials){http_peer(call->request), password, login},
        loop_now_ms(call->services->loop));

    if (clearance.retry_after_s > 0)
        atol_reply_refuse(
            reply_to(call),
            (struct atol_refusal){ATOL_LIMITED, .retry_after_s = clearance.retry_after_s},
            "Wrong passwords keep coming from this address. Check the login and the password, "
            "and try again later.");
    else if (clearance.caller == NULL)
        REFUSE(reply_to(call), ATOL_WRONG_PASSWORD, "Неверный логин или пароль");
    else
        atol_reply_token(reply_to(call),
                         atol_session_open(call->services->store, clearance.caller->account,
                                           clearance.token, now_s(call))
                             .text);
}

void atol_online_log_in(const struct call *call)
{
    struct http_request *request = call->request;
    struct json *json;

    if (!check_route(call, true, true))
        return;
    if (!text_equal(http_method(request), "POST")) {
        log_in(call, http_query_value(request, "login"), http_query_value(request, "pass"));
    } else if (read_body(call, LOGIN_BYTES_MAX, &json)) {
        log_in(call, json_text(json_get(json, "login")), json_text(json_get(json, "pass")));
        json_free(json);
    }
}

/* Registering */

struct registration {
    struct atol_reply reply;
    bool is_repeat_ok;
};

static const char *conflict_advice(const struct receipt_record *first)
{
    if (first->life.state == STATE_FAILED || first->life.state == STATE_CANCELLED)
        return ". That receipt has other content. It was not formed and never will be, but its id "
               "stays taken; send this one under a new external_id.";
    return ". That receipt has other content, and it stands; this one was not accepted, and needs "
           "a new external_id.";
}

static void refuse_repeat(struct atol_reply reply, const struct answer *answer)
{
    const struct receipt_record *first = answer->record;

    atol_reply_refuse(reply, (struct atol_refusal){ATOL_REPEAT, &first->id},
                      "В системе существует чек с external_id : \"%s\" и group_code: \"%s\"%s",
                      first->external_id, first->pool,
                      answer->admission == ADMISSION_REPEAT ? "" : conflict_advice(first));
}

static void refuse_invalid(struct atol_reply reply, const struct notes *faults)
{
    struct buffer text = {0};

    atol_report_add_notes(&text, faults);
    REFUSE(reply, ATOL_INVALID, INVALID_RECEIPT "%s", buffer_text(&text));
    buffer_clear(&text);
}

static void put_off(struct atol_reply reply, const struct answer *answer,
                    enum atol_refusal_kind kind, const char *why)
{
    atol_reply_refuse(reply, (struct atol_refusal){kind, .retry_after_s = answer->retry_after_s},
                      "%s. Send the same request later, under the same external_id.", why);
}

static void on_answer(void *context, const struct answer *answer, size_t count)
{
    struct registration registration = *(struct registration *)context;
    struct atol_reply reply = registration.reply;

    CHECK(count == 1);
    free(context);
    switch (answer->admission) {
    case ADMISSION_CREATED:
        atol_reply_accepted(reply, answer->record->id);
        return;
    case ADMISSION_REPEAT:
    case ADMISSION_CONFLICT:
        if (answer->admission == ADMISSION_REPEAT && registration.is_repeat_ok)
            atol_reply_accepted(reply, answer->record->id);
        else
            refuse_repeat(reply, answer);
        return;
    case ADMISSION_INVALID:
    case ADMISSION_UNKNOWN_POOL:
        /* On a `fail`, modules send the sale again under a new id. */
        if (answer->record != NULL)
            refuse_repeat(reply, answer);
        else
            refuse_invalid(reply, &answer->faults);
        return;
    case ADMISSION_TOO_LARGE:
        REFUSE(reply, ATOL_BAD_JSON, BAD_REQUEST "a receipt may take at most 1 MiB");
        return;
    case ADMISSION_RATE_LIMITED:
        put_off(reply, answer, ATOL_LIMITED, "The account is past its rate_per_s");
        return;
    case ADMISSION_BACKLOG_FULL:
        put_off(reply, answer, ATOL_LIMITED, "The account is at its backlog_max");
        return;
    case ADMISSION_UNDECIDED:
    case ADMISSION_UNAVAILABLE:
        put_off(reply, answer, ATOL_UNAVAILABLE,
                "Ошибка сервера: the receipt cannot be stored now, or it is not known whether it "
                "was");
        return;
    case ADMISSION_VALID:
    case ADMISSION_CANCELLED:
    case ADMISSION_TOO_LATE:
        break;
    }
    UNREACHABLE();
}

static bool is_operation(const struct command_route *route)
{
    bool is_correction;
    enum operation operation = receipt_operation_named(route->operation, &is_correction);
    bool is_refund = operation == OPERATION_SELL_REFUND || operation == OPERATION_BUY_REFUND;

    return operation != OPERATION_UNKNOWN &&
           !(is_correction && is_refund && route->dialect == DIALECT_ATOL_V4);
}

/* ATOL Online serves its JSON schemas where a group's operations would be. */
static bool check_not_schema(const struct call *call)
{
    if (!text_equal(call->arguments[GROUP_CODE], "schema") ||
        text_equal(http_method(call->request), "POST"))
        return true;
    atol_online_refuse_path(call);
    return false;
}

void atol_online_register(const struct call *call)
{
    bool is_v4 = text_equal(call->arguments[VERSION], "v4");
    struct submission_options options = {
        .route = {is_v4 ? DIALECT_ATOL_V4 : DIALECT_ATOL_V5, NULL, call->arguments[OPERATION]},
        .callback = on_answer};
    const struct pool *pool = check_not_schema(call) && check_route(call, false, true)
                                  ? enter_group(call, &options.caller)
                                  : NULL;
    struct json *json;

    if (pool == NULL)
        return;
    if (!is_operation(&options.route)) {
        REFUSE(reply_to(call), ATOL_NO_OPERATION, "Операция \"%s\" не поддерживается",
               options.route.operation);
        return;
    }
    if (!read_body(call, COMMAND_BYTES_MAX, &json))
        return;

    struct registration *registration = memory_new(1, sizeof *registration);
    *registration = (struct registration){reply_to(call), pool->atol_repeat_ok};
    options.route.pool = pool->name;
    options.context = registration;

    struct submission *submission = submission_new(call->services->intake, &options, 1);
    submission_add(submission, json, http_body(call->request));
    submission_send(submission);
    json_free(json);
}

/* Reporting */

struct reporting {
    struct receipt_query query;
    struct atol_reply reply;
    const char *pool, *node;
};

static void refuse_uuid(struct atol_reply reply, const char *uuid)
{
    REFUSE(reply, ATOL_NO_RECEIPT,
           "Передан некорректный UUID : \"%s\". Необходимо повторить запрос с корректными данными",
           uuid);
}

static void on_found(struct job *job)
{
    struct reporting *reporting = CONTAINER_OF(job, struct reporting, query.job);
    const struct receipt_query *query = &reporting->query;
    struct atol_reply reply = reporting->reply;
    struct buffer body = {0};

    if (!job->succeeded) {
        REFUSE(reply, ATOL_REPORT_UNAVAILABLE, "Ошибка сервера: the store failed. Ask again.");
    } else if (!query->is_found || !text_equal(query->record.pool, reporting->pool)) {
        refuse_uuid(reply, uuid_format(query->id).text);
    } else {
        atol_report_write(&body, &query->record, reporting->node, loop_random_uuid(reply.loop));
        exchange_reply(reply.request, 200, &body);
    }
    free(reporting);
}

void atol_online_report(const struct call *call)
{
    const struct caller *caller;
    const struct pool *pool = check_route(call, true, false) ? enter_group(call, &caller) : NULL;
    struct uuid id;

    if (pool == NULL)
        return;
    if (!uuid_parse(call->arguments[UUID], &id)) {
        refuse_uuid(reply_to(call), call->arguments[UUID]);
        return;
    }
    struct reporting *reporting = memory_new(1, sizeof *reporting);
    *reporting = (struct reporting){
        {.job.done = on_found, .id = id}, reply_to(call), pool->name, call->services->node};
    store_get_receipt(call->services->store, &reporting->query);
}
