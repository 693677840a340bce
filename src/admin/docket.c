#include "admin/docket.h"

#include <stdlib.h>

#include "api/exchange.h"
#include "base/json_write.h"
#include "base/log.h"
#include "base/memory.h"

/* Answering */

static struct problem invalid_at(struct notes *errors, const char *key, const char *detail)
{
    notes_add(errors, arena_format(errors->arena, "/%s", key), "%s", detail);
    return (struct problem){PROBLEM_INVALID, arena_format(errors->arena, "%s: %s", key, detail),
                            errors};
}

static struct problem problem_of(const struct motion *motion, struct notes *errors)
{
    const struct decision *decision = &motion->decision;

    if (!decision->job.succeeded)
        return (struct problem){PROBLEM_UNAVAILABLE,
                                "The store failed, and the decision may or may not have been "
                                "made. Look, and send it again."};
    switch (decision->result) {
    case DECISION_NO_SUBJECT:
        return (struct problem){
            PROBLEM_NOT_FOUND,
            arena_format(errors->arena, "There is no such %s.", motion->docket->kind->noun)};
    case DECISION_OUTDATED:
        return (struct problem){
            PROBLEM_REVIEW_CHANGED,
            "The review is closed, or no longer at that version. Read it again."};
    case DECISION_NOT_ALLOWED:
        return invalid_at(errors, "action", "is not among this review's actions");
    case DECISION_BAD_DOCUMENT:
        return invalid_at(errors, "document", decision->refusal);
    case DECISION_REFUSED:
        return (struct problem){PROBLEM_REFUSED, decision->refusal};
    case DECISION_MADE:
        break;
    }
    UNREACHABLE();
}

static void write_subject(struct motion *motion, const char *key)
{
    json_open_object(&motion->answer, key);
    motion->docket->kind->write(&motion->answer, motion);
    json_close_object(&motion->answer);
}

/* `problem` is NULL for a decision that was made. */
static void answer_alone(struct motion *motion, const struct problem *problem)
{
    if (problem != NULL) {
        problem_reply(motion->docket->request, problem);
        return;
    }
    write_subject(motion, NULL);
    exchange_reply(motion->docket->request, 200, &motion->answer);
}

/* It is written now, because a job's results do not outlast its callback. */
static void write_item(struct motion *motion, const struct problem *problem)
{
    json_open_object(&motion->answer, NULL);
    json_put_integer(&motion->answer, "status",
                     problem == NULL ? 200 : problem_status(problem->kind));
    if (problem == NULL)
        write_subject(motion, motion->docket->kind->noun);
    else
        problem_write(&motion->answer, "error", problem);
    json_close_object(&motion->answer);
}

static void answer_all(struct docket *docket)
{
    struct buffer body = {0};

    exchange_open_list(&body);
    for (size_t i = 0; i < docket->count; i++)
        json_put_raw(&body, NULL, buffer_bytes(&docket->motions[i].answer));
    json_close_array(&body);
    json_close_object(&body);
    exchange_reply(docket->request, 200, &body);
}

static void on_decided(struct job *job)
{
    struct motion *motion = CONTAINER_OF(job, struct motion, decision.job);
    struct docket *docket = motion->docket;
    bool is_made = job->succeeded && motion->decision.result == DECISION_MADE;
    struct arena arena = {0};
    struct notes errors = {.arena = &arena};
    struct problem problem = is_made ? (struct problem){0} : problem_of(motion, &errors);

    docket->made += is_made;
    (docket->list == NULL ? answer_alone : write_item)(motion, is_made ? NULL : &problem);
    arena_clear(&arena);
    if (--docket->pending > 0)
        return;
    if (docket->list != NULL)
        answer_all(docket);
    if (docket->made > 0)
        log_write(LEVEL_INFO, ABOUT(.operator_name = docket->operator_name),
                  "operator %s: %s, on %zu %s%s", docket->operator_name, docket->action,
                  docket->made, docket->kind->noun, text_plural((int64_t)docket->made));
    docket_drop(docket);
}

/* Reading */

bool docket_refuse(const struct docket *docket, const char *place, const char *key,
                   const char *detail)
{
    char name[96];

    TEXT_FORMAT(name, "%s%s%s", place, place[0] != '\0' && key[0] != '\0' ? "/" : "", key);
    if (name[0] == '\0')
        problem_say(docket->request, PROBLEM_INVALID, "The body %s.", detail);
    else
        problem_at(docket->request, PROBLEM_INVALID, name, "%s", detail);
    return false;
}

bool docket_check_keys(const struct docket *docket, const char *place, const struct json *value,
                       const char *const *keys)
{
    if (json_kind(value) != JSON_OBJECT)
        return docket_refuse(docket, place, "", "must be an object");
    for (struct json_member m = json_first(value); m.key != NULL; m = json_next(m)) {
        const char *const *key = keys;

        while (*key != NULL && !text_equal(*key, m.key))
            key++;
        if (*key == NULL)
            return docket_refuse(docket, place, m.key, "unknown key");
    }
    return true;
}

static bool read_comment(struct docket *docket)
{
    const struct json *value = json_get(docket->body, "comment");
    const char *comment = docket->comment = json_text(value);

    if ((value == NULL && docket->kind->needs_no_comment) ||
        (comment != NULL && comment[0] != '\0' && text_length(comment) <= COMMENT_MAX))
        return true;
    problem_at(docket->request, PROBLEM_INVALID, "comment", "say why, in 1 to %d characters",
               COMMENT_MAX);
    return false;
}

static bool read_list(struct docket *docket, const char *key)
{
    docket->list = json_get(docket->body, key);
    docket->count = json_count(docket->list);
    if (docket->count > 0 && docket->count <= DOCKET_MAX)
        return true;
    problem_at(docket->request, PROBLEM_INVALID, key, "must be an array of 1 to %d", DOCKET_MAX);
    return false;
}

struct docket *docket_open(const struct call *call, const struct docket_kind *kind,
                           const char *list_key)
{
    struct docket *docket = memory_new(1, sizeof *docket);
    struct job job = {.now_ms = loop_wall_ms(call->services->loop), .done = on_decided};

    *docket = (struct docket){.kind = kind,
                              .request = call->request,
                              .services = call->services,
                              .operator_name = call->caller->account->name,
                              .count = 1};
    TEXT_COPY(docket->argument, call->arguments[0]);
    if (!exchange_json(call->request, &docket->body) ||
        !docket_check_keys(docket, "", docket->body, kind->keys) || !read_comment(docket) ||
        (list_key != NULL && !read_list(docket, list_key))) {
        docket_drop(docket);
        return NULL;
    }
    docket->motions = memory_new(docket->count, sizeof *docket->motions);
    docket->pending = docket->count;
    for (size_t i = 0; i < docket->count; i++) {
        docket->motions[i].docket = docket;
        docket->motions[i].decision =
            (struct decision){job, docket->operator_name, docket->comment};
    }
    return docket;
}

void docket_drop(struct docket *docket)
{
    for (size_t i = 0; docket->motions != NULL && i < docket->count; i++)
        buffer_clear(&docket->motions[i].answer);
    free(docket->motions);
    json_free(docket->body);
    free(docket);
}
