/* The native API: from a request to a submission, and from the intake's answers to a reply. */
#include "api/exchange.h"
#include "base/json_write.h"
#include "intake/intake.h"
#include "intake/native.h"
#include "wire/records.h"

enum { WAIT_MAX_S = 300 };

/* False if the answer is a success. `id` holds what the problem points to. */
static bool find_problem(const struct answer *answer, struct problem *problem, struct uuid_text *id)
{
    *problem = (struct problem){.retry_after_s = answer->retry_after_s};
    switch (answer->admission) {
    case ADMISSION_CREATED:
    case ADMISSION_REPEAT:
    case ADMISSION_CANCELLED:
    case ADMISSION_VALID:
        return false;
    case ADMISSION_CONFLICT:
        *id = uuid_format(answer->record->id);
        problem->kind = PROBLEM_CONFLICT;
        problem->detail =
            "The pool already has a receipt with this external_id and other "
            "content. This one was not stored; a new receipt needs a new external_id.";
        problem->receipt_id = id->text;
        return true;
    case ADMISSION_TOO_LATE:
        *id = uuid_format(answer->record->id);
        problem->kind = PROBLEM_TOO_LATE;
        problem->detail = "The receipt has been sent to a drive, or has ended. If it is formed, "
                          "only a refund undoes it.";
        problem->receipt_id = id->text;
        return true;
    case ADMISSION_INVALID:
    case ADMISSION_UNKNOWN_POOL:
        problem->kind =
            answer->admission == ADMISSION_INVALID ? PROBLEM_INVALID : PROBLEM_UNKNOWN_POOL;
        problem->detail = "Nothing was stored. Mend each of the errors and send it again.";
        problem->errors = &answer->faults;
        return true;
    case ADMISSION_TOO_LARGE:
        problem->kind = PROBLEM_TOO_LARGE;
        problem->detail = "A command may take at most 1 MiB.";
        return true;
    case ADMISSION_RATE_LIMITED:
        problem->kind = PROBLEM_RATE_LIMITED;
        problem->detail = "The account is past its rate_per_s. Send the same command later.";
        return true;
    case ADMISSION_BACKLOG_FULL:
        problem->kind = PROBLEM_BACKLOG_FULL;
        problem->detail = "The account is at its backlog_max. Send the same command later.";
        return true;
    case ADMISSION_UNDECIDED:
        problem->kind = PROBLEM_UNAVAILABLE;
        problem->detail = "The store has been restored, and the receipt may have been formed in "
                          "the time that it has lost. It is not cancelled. Send the same cancel "
                          "again once the drives are read and their documents accounted for.";
        return true;
    case ADMISSION_UNAVAILABLE:
        problem->kind = PROBLEM_UNAVAILABLE;
        problem->detail = "The receipt cannot be stored now, or it is not known whether it was. "
                          "Send the same command again, under the same external_id.";
        return true;
    }
    UNREACHABLE();
}

/* Writes the members of a success, and returns its status. */
static int write_success(struct buffer *out, const struct answer *answer)
{
    if (answer->is_dry_run)
        json_put_boolean(out, "valid", true);
    if (answer->admission == ADMISSION_VALID)
        records_write_draft(out, answer->record);
    else
        records_write_receipt(out, answer->record);
    return answer->admission == ADMISSION_CREATED ? 202 : 200;
}

static void answer_one(void *request, const struct answer *answer, size_t count)
{
    struct buffer body = {0};
    struct problem problem;
    struct uuid_text id;

    CHECK(count == 1);
    if (find_problem(answer, &problem, &id)) {
        problem_reply(request, &problem);
        return;
    }
    json_open_object(&body, NULL);
    int status = write_success(&body, answer);
    json_close_object(&body);
    exchange_reply(request, status, &body);
}

static void answer_batch(void *request, const struct answer *answers, size_t count)
{
    struct buffer body = {0};
    struct problem problem;
    struct uuid_text id;

    /* These two befall a whole batch, and a client that looks only at the status must see them. */
    for (const struct answer *answer = answers; answer < answers + count; answer++) {
        if (answer->admission == ADMISSION_UNAVAILABLE ||
            answer->admission == ADMISSION_RATE_LIMITED) {
            answer_one(request, answer, 1);
            return;
        }
    }
    json_open_object(&body, NULL);
    json_open_array(&body, "items");
    for (const struct answer *answer = answers; answer < answers + count; answer++) {
        int status;

        json_open_object(&body, NULL);
        if (find_problem(answer, &problem, &id)) {
            status = problem_status(problem.kind);
            problem_write(&body, "error", &problem);
        } else {
            json_open_object(&body, "receipt");
            status = write_success(&body, answer);
            json_close_object(&body);
        }
        json_put_integer(&body, "status", status);
        json_close_object(&body);
    }
    json_close_array(&body);
    json_close_object(&body);
    exchange_reply(request, 200, &body);
}

/* Answers the request if it refuses it. */
static bool read_options(const struct call *call, struct submission_options *options)
{
    const char *wait = exchange_text(call->request, "wait");
    const char *dry_run = http_query_value(call->request, "dry_run");

    *options = (struct submission_options){.caller = call->caller, .context = call->request};
    if (wait != NULL &&
        (decimal_parse(wait, 3, &options->wait_ms) > DECIMAL_ROUNDED || options->wait_ms < 0 ||
         options->wait_ms > (int64_t)WAIT_MAX_S * SECOND_MS)) {
        problem_at(call->request, PROBLEM_BAD_PARAMETER, "wait", "must be from 0 to %d seconds",
                   WAIT_MAX_S);
        return false;
    }
    options->is_dry_run = text_equal(dry_run, "true");
    if (dry_run != NULL && !options->is_dry_run && !text_equal(dry_run, "false")) {
        problem_at(call->request, PROBLEM_BAD_PARAMETER, "dry_run", "must be true or false");
        return false;
    }
    return true;
}

static void on_leave(void *submission)
{
    submission_stop_waiting(submission);
}

static void send_for(struct http_request *request, struct submission *submission,
                     const struct submission_options *options)
{
    if (options->wait_ms > 0)
        http_on_leave(request, on_leave, submission);
    submission_send(submission);
}

/* Each tree lives only while its command is read, so a batch takes the memory of one. */
static bool add_command(struct submission *submission, struct bytes text, struct error *error)
{
    struct json *json = NULL;

    if (text.size <= COMMAND_BYTES_MAX && !json_parse(text, &json, error))
        return false;
    submission_add(submission, json, text);
    json_free(json);
    return true;
}

void native_submit(const struct call *call)
{
    struct submission_options options;
    struct error error;

    if (!read_options(call, &options))
        return;
    options.callback = answer_one;

    struct submission *submission = submission_new(call->services->intake, &options, 1);
    if (add_command(submission, http_body(call->request), &error)) {
        send_for(call->request, submission, &options);
        return;
    }
    submission_drop(submission);
    exchange_say_malformed(call->request, "the body", &error);
}

static void say_not_a_batch(struct http_request *request)
{
    struct json *json;

    if (exchange_json(request, &json))
        problem_say(request, PROBLEM_INVALID, "A batch must be an array of commands.");
    json_free(json);
}

void native_submit_batch(const struct call *call)
{
    struct bytes commands[SUBMISSION_MAX];
    struct submission_options options;
    struct error error;
    size_t count;

    if (!read_options(call, &options))
        return;
    options.callback = answer_batch;
    if (!json_split(http_body(call->request), commands, COUNT_OF(commands), &count)) {
        say_not_a_batch(call->request);
        return;
    }
    if (count > SUBMISSION_MAX) {
        problem_say(call->request, PROBLEM_TOO_LARGE,
                    "A batch may hold %d commands, and this one has %zu.", SUBMISSION_MAX, count);
        return;
    }

    struct submission *submission = submission_new(call->services->intake, &options, count);
    for (size_t i = 0; i < count; i++) {
        if (!add_command(submission, commands[i], &error)) {
            char place[32];

            TEXT_FORMAT(place, "the command at /%zu", i);
            submission_drop(submission);
            exchange_say_malformed(call->request, place, &error);
            return;
        }
    }
    send_for(call->request, submission, &options);
}
