#include "delivery/steering.h"

#include <stdlib.h>

#include "api/exchange.h"
#include "base/json_write.h"
#include "base/log.h"
#include "base/memory.h"
#include "delivery/cursor.h"
#include "delivery/delivery.h"
#include "store/subscriptions.h"

static const char *state_of(const struct subscription_record *record)
{
    if (record->is_paused)
        return "paused";
    return record->down_ms != 0 ? "down" : "active";
}

static void write_record(struct buffer *out, const struct services *services,
                         const struct subscription_list *list, size_t index)
{
    const struct subscription_record *record = &list->records[index];
    int64_t now_ms = loop_wall_ms(services->loop);

    json_open_object(out, NULL);
    json_put_text(out, "name", record->name);
    json_put_text(out, "type", record->type);
    json_put_text(out, "state", state_of(record));
    json_put_boolean(out, "configured", delivery_has(services->delivery, record->name));
    json_put_optional(out, "node", record->node);
    json_put_text(
        out, "cursor",
        cursor_seal(services->store, (struct cursor){list->incarnation, record->place}).text);
    json_put_integer(out, "lag", record->behind);
    json_put_integer(out, "lag_ms",
                     record->behind_ms == 0 ? 0 : greater(now_ms - record->behind_ms, 0));
    json_put_integer(out, "delivered", record->delivered);
    json_put_integer(out, "retrying", record->retrying);
    json_put_integer(out, "in_review", record->in_review);
    if (record->down_ms != 0)
        json_put_text(out, "down_since", calendar_format_utc(record->down_ms).text);
    json_put_optional(out, "failure", record->failure);
    if (record->review != 0)
        json_put_integer(out, "review", record->review);
    json_close_object(out);
}

struct listing {
    struct subscriptions_query query;
    struct call call;
};

static void on_listed(struct job *job)
{
    struct listing *listing = CONTAINER_OF(job, struct listing, query.job);
    const struct subscription_list *list = &listing->query.list;
    struct buffer body = {0};

    if (job->succeeded) {
        exchange_open_list(&body);
        for (size_t i = 0; i < list->count; i++)
            write_record(&body, listing->call.services, list, i);
        exchange_reply_list(listing->call.request, &body,
                            listing->query.has_more ? list->records[list->count - 1].name : NULL);
    } else {
        problem_store_failed(listing->call.request);
    }
    free(listing);
}

void steering_list(const struct call *call)
{
    struct subscriptions_query query = {
        {.done = on_listed}, exchange_text(call->request, "after"), PAGE_DEFAULT};

    if (!exchange_limit(call->request, &query.limit))
        return;
    struct listing *listing = memory_new(1, sizeof *listing);
    *listing = (struct listing){query, *call};
    store_list_subscriptions(call->services->store, &listing->query);
}

struct acting {
    struct steer_job job;
    struct call call;
};

static void say_in_use(struct http_request *request)
{
    problem_say(request, PROBLEM_INVALID,
                "Only a subscription that has left every node's configuration can be forgotten.");
}

static void on_steered(struct job *base)
{
    struct acting *acting = CONTAINER_OF(base, struct acting, job.job);
    const struct steer_job *job = &acting->job;
    struct http_request *request = acting->call.request;
    struct buffer body = {0};

    if (!base->succeeded) {
        problem_store_failed(request);
    } else if (job->result == STEER_NO_SUCH_NAME) {
        problem_say(request, PROBLEM_NOT_FOUND, "There is no subscription of this name.");
    } else if (job->result == STEER_PLACE_GONE) {
        problem_say(request, PROBLEM_CURSOR_GONE, CURSOR_GONE_DETAIL);
    } else if (job->result == STEER_IN_USE) {
        say_in_use(request);
    } else {
        log_write(LEVEL_INFO, ABOUT(.subscription = job->name, .operator_name = job->operator_name),
                  "operator %s steered subscription %s: %s", job->operator_name, job->name,
                  steering_name(job->steering));
        write_record(&body, acting->call.services, &job->list, 0);
        exchange_reply(request, 200, &body);
    }
    free(acting);
}

/* Each reader answers the request if it refuses it. */

static bool read_action(const struct call *call, enum steering *steering)
{
    *steering = 0;
    while (*steering < STEER_COUNT && !text_equal(steering_name(*steering), call->arguments[1]))
        ++*steering;
    if (*steering == STEER_COUNT)
        problem_say(call->request, PROBLEM_NOT_FOUND,
                    "The action must be pause, resume, rewind, skip or forget.");
    else if (*steering == STEER_FORGET &&
             delivery_has(call->services->delivery, call->arguments[0]))
        say_in_use(call->request);
    else
        return true;
    return false;
}

static bool read_landmark(const struct call *call, bool is_needed, struct landmark *landmark)
{
    const char *text = exchange_text(call->request, "to");
    struct cursor cursor;

    if (text == NULL && !is_needed)
        return true;
    if (text == NULL || !is_needed) {
        problem_at(call->request, PROBLEM_BAD_PARAMETER, "to",
                   is_needed ? "give start, end, a time or a cursor"
                             : "goes only with rewind and skip");
        return false;
    }
    if (text_equal(text, "start") || text_equal(text, "end")) {
        landmark->kind = text_equal(text, "start") ? LANDMARK_START : LANDMARK_END;
        return true;
    }
    if (cursor_open(call->services->store, text, &cursor)) {
        *landmark = (struct landmark){LANDMARK_PLACE, 0, cursor.incarnation, cursor.place};
        return true;
    }
    landmark->kind = LANDMARK_TIME;
    return exchange_time(call->request, "to", &landmark->unix_ms);
}

void steering_act(const struct call *call)
{
    struct steer_job job = {.job = {loop_wall_ms(call->services->loop), on_steered},
                            .operator_name = call->caller->account->name,
                            .to_text = exchange_text(call->request, "to")};

    if (!read_action(call, &job.steering) ||
        !read_landmark(call, job.steering == STEER_REWIND || job.steering == STEER_SKIP, &job.to))
        return;
    struct acting *acting = memory_new(1, sizeof *acting);
    *acting = (struct acting){job, *call};
    acting->job.name = acting->call.arguments[0];
    store_steer_subscription(call->services->store, &acting->job);
}
