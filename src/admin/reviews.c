#include "store/reviews.h"

#include <stdlib.h>

#include "admin/admin.h"
#include "api/exchange.h"
#include "base/json_write.h"
#include "base/log.h"
#include "base/memory.h"
#include "store/decisions.h"
#include "wire/operations.h"

enum { COMMENT_MAX = 2000 }; /* characters */

static void write_review(struct buffer *out, const struct review *review, int64_t now_ms)
{
    json_open_object(out, NULL);
    operations_write_review(out, review, now_ms);
    json_close_object(out);
}

struct listing {
    struct reviews_query query;
    struct http_request *request;
};

static void on_listed(struct job *job)
{
    struct listing *listing = CONTAINER_OF(job, struct listing, query.job);
    struct buffer body = {0};

    if (job->succeeded) {
        exchange_open_list(&body);
        for (size_t i = 0; i < listing->query.count; i++)
            write_review(&body, &listing->query.reviews[i], job->now_ms);
        exchange_reply_page(listing->request, &body, listing->query.page.next);
    } else {
        problem_store_failed(listing->request);
    }
    free(listing);
}

void admin_reviews(const struct call *call)
{
    struct reviews_query query = {
        .job = {.now_ms = loop_wall_ms(call->services->loop), .done = on_listed},
        .page.limit = PAGE_DEFAULT};

    if (!exchange_page(call->request, &query.page.after, &query.page.limit))
        return;
    struct listing *listing = memory_new(1, sizeof *listing);
    *listing = (struct listing){query, call->request};
    store_list_reviews(call->services->store, &listing->query);
}

struct resolving {
    struct resolve_job job;
    struct http_request *request;
    struct json *body; /* owns the comment */
};

static void say_no_such_review(struct http_request *request)
{
    problem_say(request, PROBLEM_NOT_FOUND, "There is no review with this id.");
}

static void answer(struct http_request *request, const struct resolve_job *job)
{
    struct buffer body = {0};

    switch (job->decision.result) {
    case DECISION_MADE:
        log_info("operator %s resolved review %lld: %s", job->decision.operator_name,
                 (long long)job->id, review_action_name(job->action));
        write_review(&body, &job->review, job->decision.job.now_ms);
        exchange_reply(request, 200, &body);
        break;
    case DECISION_NO_SUBJECT:
        say_no_such_review(request);
        break;
    case DECISION_OUTDATED:
        problem_say(request, PROBLEM_REVIEW_CHANGED,
                    "The review is closed, or no longer at that version. Read it again.");
        break;
    case DECISION_NOT_ALLOWED:
        problem_at(request, PROBLEM_INVALID, "action", "is not among this review's actions");
        break;
    case DECISION_BAD_DOCUMENT:
        problem_at(request, PROBLEM_INVALID, "document", "%s", job->decision.refusal);
        break;
    case DECISION_REFUSED:
        problem_say(request, PROBLEM_REVIEW_CHANGED, "%s", job->decision.refusal);
        break;
    }
}

static void resolving_free(struct resolving *resolving)
{
    json_free(resolving->body);
    free(resolving);
}

static void on_resolved(struct job *job)
{
    struct resolving *resolving = CONTAINER_OF(job, struct resolving, job.decision.job);

    if (job->succeeded)
        answer(resolving->request, &resolving->job);
    else
        problem_store_failed(resolving->request);
    resolving_free(resolving);
}

/* Answers the request if it refuses it. */
static bool read_decision(struct http_request *request, const struct json *body,
                          struct resolve_job *job)
{
    const struct json *version = json_get(body, "version");

    for (struct json_member m = json_first(body); m.key != NULL; m = json_next(m)) {
        if (!text_equal(m.key, "action") && !text_equal(m.key, "comment") &&
            !text_equal(m.key, "version")) {
            problem_at(request, PROBLEM_INVALID, m.key, "unknown key");
            return false;
        }
    }
    job->decision.comment = json_text(json_get(body, "comment"));
    if (!review_action_find(json_text(json_get(body, "action")), &job->action))
        problem_at(request, PROBLEM_INVALID, "action", "must be one of the review's actions");
    else if (job->decision.comment == NULL || job->decision.comment[0] == '\0' ||
             text_length(job->decision.comment) > COMMENT_MAX)
        problem_at(request, PROBLEM_INVALID, "comment", "say why, in 1 to %d characters",
                   COMMENT_MAX);
    else if (version != NULL && !json_integer(version, 1, INT64_MAX, &job->version))
        problem_at(request, PROBLEM_INVALID, "version", "must be the review's version");
    else
        return true;
    return false;
}

void admin_resolve(const struct call *call)
{
    struct resolving *resolving = memory_new(1, sizeof *resolving);
    struct resolve_job *job = &resolving->job;

    resolving->request = call->request;
    job->decision.job =
        (struct job){.now_ms = loop_wall_ms(call->services->loop), .done = on_resolved};
    job->decision.operator_name = call->caller->account->name;
    if (!text_to_integer(call->arguments[0], 1, INT64_MAX, &job->id)) {
        say_no_such_review(call->request);
    } else if (exchange_json(call->request, &resolving->body) &&
               read_decision(call->request, resolving->body, job)) {
        store_resolve_review(call->services->store, job);
        return;
    }
    resolving_free(resolving);
}
