#include "admin/rejections.h"

#include <stdlib.h>

#include "api/exchange.h"
#include "base/json_write.h"
#include "base/log.h"
#include "base/memory.h"
#include "store/rejections.h"
#include "wire/operations.h"
#include "wire/rejection.h"

static void say_no_such_review(struct http_request *request)
{
    problem_say(request, PROBLEM_NOT_FOUND, "There is no command_rejected review with this id.");
}

/* Answers the request if it refuses it. */
static bool read_id(const struct call *call, int64_t *id)
{
    if (text_to_integer(call->arguments[0], 1, INT64_MAX, id))
        return true;
    say_no_such_review(call->request);
    return false;
}

/* A body may be any bytes at all. */
static void put_body(struct buffer *out, struct bytes body)
{
    struct arena arena = {0};
    struct buffer encoded = {0};
    struct bytes mended = text_mend(&arena, body);

    json_put_string(out, "body", mended);
    if (!bytes_equal(mended, body)) {
        crypto_to_base64(&encoded, body);
        json_put_string(out, "body_base64", buffer_bytes(&encoded));
    }
    buffer_clear(&encoded);
    arena_clear(&arena);
}

static void write_record(struct buffer *out, const struct rejection_record *record)
{
    const struct rejection *rejection = &record->command.rejection;

    json_open_object(out, NULL);
    json_put_text(out, "source", rejection->source);
    json_put_text(out, "account", rejection->account);
    json_put_optional(out, "place", record->command.place);
    rejection_write_reason(out, "refusal", rejection);
    json_put_integer(out, "retries", record->retries);
    json_put_integer(out, "size", (int64_t)record->command.size);
    if (record->is_pruned)
        json_put_boolean(out, "pruned", true);
    else
        put_body(out, record->command.body);
    json_put_optional(out, "corrected_by", record->corrected_by);
    if (record->corrected_by != NULL && !record->is_pruned)
        json_put_string(out, "correction", record->correction);
    json_close_object(out);
}

struct finding {
    struct rejection_query query;
    struct http_request *request;
};

static void on_found(struct job *job)
{
    struct finding *finding = CONTAINER_OF(job, struct finding, query.job);
    struct buffer body = {0};

    if (!job->succeeded) {
        problem_store_failed(finding->request);
    } else if (finding->query.record == NULL) {
        say_no_such_review(finding->request);
    } else {
        write_record(&body, finding->query.record);
        exchange_reply(finding->request, 200, &body);
    }
    free(finding);
}

void admin_command(const struct call *call)
{
    struct rejection_query query = {
        .job = {.now_ms = loop_wall_ms(call->services->loop), .done = on_found}};

    if (!read_id(call, &query.review))
        return;
    struct finding *finding = memory_new(1, sizeof *finding);
    *finding = (struct finding){query, call->request};
    store_find_rejection(call->services->store, &finding->query);
}

struct correcting {
    struct correct_job job;
    struct http_request *request; /* owns the text */
};

static void on_corrected(struct job *base)
{
    struct correcting *correcting = CONTAINER_OF(base, struct correcting, job.decision.job);
    const struct correct_job *job = &correcting->job;
    struct buffer body = {0};

    if (!base->succeeded) {
        problem_store_failed(correcting->request);
    } else if (job->decision.result == DECISION_NO_SUBJECT) {
        say_no_such_review(correcting->request);
    } else if (job->decision.result != DECISION_MADE) {
        problem_say(correcting->request, PROBLEM_REVIEW_CHANGED,
                    "The review is closed, is being retried, or is no longer at that version.");
    } else {
        log_write(LEVEL_INFO,
                  ABOUT(.operator_name = job->decision.operator_name, .review = job->id),
                  "operator %s corrected the command of review %lld", job->decision.operator_name,
                  (long long)job->id);
        json_open_object(&body, NULL);
        operations_write_review(&body, &job->review, base->now_ms);
        json_close_object(&body);
        exchange_reply(correcting->request, 200, &body);
    }
    free(correcting);
}

void admin_correct(const struct call *call)
{
    struct correct_job job = {
        .decision = {.job = {.now_ms = loop_wall_ms(call->services->loop), .done = on_corrected},
                     .operator_name = call->caller->account->name},
        .text = http_body(call->request)};
    struct json *json;

    if (!exchange_integer(call->request, "review_version", 1, INT64_MAX, &job.version) ||
        !read_id(call, &job.id) || !exchange_json(call->request, &json))
        return;
    json_free(json);

    struct correcting *correcting = memory_new(1, sizeof *correcting);
    *correcting = (struct correcting){job, call->request};
    store_correct_command(call->services->store, &correcting->job);
}
