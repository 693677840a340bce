#include "drivers/atol/atol_queue.h"

#include <stdlib.h>

#include "base/json_write.h"
#include "base/memory.h"
#include "drivers/atol/atol_fault.h"
#include "drivers/atol/atol_trace.h"

enum {
    REPLY_BYTES_MAX = 1 << 20, /* a drive's largest document is 32 KB before it becomes JSON */
    RETRY_MS = 50,             /* the least pause after a poll that failed */
    COURTESY_MS = 1000,        /* for a call whose answer changes nothing */
    POLLS_PER_TIMEOUT = 3,     /* so that one lost poll does not use up a job's whole time */
};

static const char jobs_path[] = "/api/v2/requests";

enum mode { MODE_RUN, MODE_RUN_OR_DELETE, MODE_FENCE, MODE_ABANDON };

/* A job is as far as the last of these that any of its tasks is in. */
enum progress {
    PROGRESS_READY,
    PROGRESS_FAILED,
    PROGRESS_WAITING,
    PROGRESS_RUNNING,
    PROGRESS_BLOCKED,
    PROGRESS_GARBLED,
};

static const struct {
    const char *status;
    enum progress progress;
} statuses[] = {
    {"ready", PROGRESS_READY},        {"inProgress", PROGRESS_RUNNING},
    {"wait", PROGRESS_WAITING},       {"blocked", PROGRESS_BLOCKED},
    {"error", PROGRESS_FAILED},       {"canceled", PROGRESS_FAILED},
    {"interrupted", PROGRESS_FAILED},
};

struct atol_queue {
    struct loop *loop;
    struct http_client *client;
    struct timer *timer;
    int64_t timeout_ms;
    atol_callback *callback;
    void *context;
    const int64_t *lease_until_ms;         /* or NULL */
    struct buffer post_target, job_target; /* the second has room for a uuid after jobs_path */
    struct buffer body;
    struct trace trace;
    http_callback *on_result; /* of the call in flight */

    /* The operation in flight. */
    enum mode mode;
    struct uuid uuid;
    struct pacer *pacer;
    int64_t deadline_ms, accepted_ms, due_ms; /* the last is that of the next poll */
    int64_t polled_ms, pending_ms; /* after accepted_ms: the last poll, and the one before */
    struct fault delay;            /* what to report if time runs out */
    bool was_blocked, has_sealed;
};

static void poll_job(struct atol_queue *queue);

static void end(struct atol_queue *queue, enum outcome outcome, const struct fault *fault)
{
    queue->callback(queue->context,
                    &(struct atol_ending){outcome, *fault, .was_blocked = queue->was_blocked});
}

static struct fault fault_of_call(const struct http_result *result)
{
    struct fault fault = {BLAME_LINK};

    if (result->outcome == HTTP_ANSWERED)
        return atol_fault_of_http(result->status, result->body);
    TEXT_COPY(fault.text, result->failure);
    return fault;
}

static void end_by_call(struct atol_queue *queue, enum outcome outcome,
                        const struct http_result *result)
{
    struct fault fault = fault_of_call(result);

    end(queue, outcome, &fault);
}

static bool has_status(const struct http_result *result, int status)
{
    return result->outcome == HTTP_ANSWERED && result->status == status;
}

static int64_t left_ms(const struct atol_queue *queue)
{
    return queue->deadline_ms - loop_now_ms(queue->loop);
}

static void on_call_ended(void *context, const struct http_result *result)
{
    struct atol_queue *queue = context;

    atol_trace_result(&queue->trace, result);
    queue->on_result(queue, result);
}

static void make_call(struct atol_queue *queue, const struct http_call *call,
                      http_callback *callback)
{
    if (queue->lease_until_ms != NULL && loop_now_ms(queue->loop) >= *queue->lease_until_ms) {
        atol_queue_abandon(queue, &(struct fault){BLAME_LINK, 0, "this node's lease has run out"});
        return;
    }
    atol_trace_call(&queue->trace, call);
    queue->on_result = callback;
    http_client_call(queue->client, call, on_call_ended, queue);
}

static void call_on_job(struct atol_queue *queue, const char *method, int64_t timeout_ms,
                        http_callback *callback)
{
    struct http_call call = {method, buffer_text(&queue->job_target), {0}, greater(timeout_ms, 1)};

    make_call(queue, &call, callback);
}

static void post_job(struct atol_queue *queue, int64_t timeout_ms, http_callback *callback)
{
    json_close_array(&queue->body);
    json_close_object(&queue->body);

    struct http_call call = {"POST", buffer_text(&queue->post_target), buffer_bytes(&queue->body),
                             greater(timeout_ms, 1)};
    make_call(queue, &call, callback);
}

/* Waiting. */

static void on_late_job_deleted(void *context, const struct http_result *result)
{
    struct atol_queue *queue = context;

    (void)result;
    end(queue, OUTCOME_UNKNOWN, &queue->delay);
}

static void on_timer(void *context)
{
    struct atol_queue *queue = context;

    if (queue->mode != MODE_ABANDON && left_ms(queue) > 0) {
        if (queue->pacer != NULL)
            pacer_note_lateness(queue->pacer, loop_now_ms(queue->loop) - queue->due_ms);
        poll_job(queue);
    } else if (queue->mode == MODE_RUN_OR_DELETE) {
        call_on_job(queue, "DELETE", lesser(queue->timeout_ms, COURTESY_MS), on_late_job_deleted);
    } else {
        end(queue, OUTCOME_UNKNOWN, &queue->delay);
    }
}

static void poll_later(struct atol_queue *queue, int64_t least_ms)
{
    const struct pacer *pacer = queue->pacer != NULL ? queue->pacer : &(struct pacer){0};
    int64_t now_ms = loop_now_ms(queue->loop), left = queue->deadline_ms - now_ms;
    int64_t due_ms = queue->accepted_ms + pacer_next_ms(pacer, queue->polled_ms);
    int64_t delay_ms = greater(due_ms - now_ms, least_ms);

    queue->due_ms = now_ms + delay_ms;
    if (delay_ms == 0 && left > 0)
        poll_job(queue);
    else
        timer_start(queue->timer, lesser(delay_ms, left));
}

static void note_delay(struct atol_queue *queue, const char *text)
{
    queue->delay.blame = BLAME_LINK;
    queue->delay.code = 0;
    TEXT_COPY(queue->delay.text, text);
}

/* The fence. */

static void on_waiting_job_deleted(void *context, const struct http_result *result)
{
    /* Whatever the answer, only the job's status tells whether it had started. */
    (void)result;
    poll_later(context, 0);
}

static void on_sealed(void *context, const struct http_result *result)
{
    struct atol_queue *queue = context;

    if (has_status(result, 201)) {
        end(queue, OUTCOME_DONE, &(struct fault){0});
    } else if (has_status(result, 409) || has_status(result, 200)) {
        /* Either the attempt has just arrived, or the register is not connected. */
        queue->delay = fault_of_call(result);
        poll_job(queue);
    } else {
        end_by_call(queue, OUTCOME_UNKNOWN, result);
    }
}

/* The attempt may still be on its way. A harmless job under its uuid has it refused on arrival. */
static void seal(struct atol_queue *queue)
{
    if (queue->has_sealed) {
        end(queue, OUTCOME_UNKNOWN, &queue->delay);
        return;
    }
    queue->has_sealed = true;
    json_put_raw(atol_queue_begin(queue, queue->uuid), NULL,
                 bytes_of_text("{\"type\":\"getFnStatus\"}"));
    post_job(queue, left_ms(queue), on_sealed);
}

/* Polling. */

static enum progress progress_of_task(const struct json *task)
{
    const char *status = json_text(json_get(task, "status"));

    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        if (text_equal(status, statuses[i].status))
            return statuses[i].progress;
    return PROGRESS_GARBLED;
}

static enum progress progress_of_job(const struct json *results)
{
    enum progress progress = json_count(results) == 0 ? PROGRESS_GARBLED : PROGRESS_READY;

    for (size_t i = 0; i < json_count(results); i++)
        progress = (enum progress)greater(progress, progress_of_task(json_at(results, i)));
    return progress;
}

static void follow(struct atol_queue *queue, const struct json *results)
{
    enum progress progress = progress_of_job(results);

    switch (progress) {
    case PROGRESS_READY:
    case PROGRESS_FAILED:
        if (progress == PROGRESS_READY && queue->pacer != NULL && !queue->was_blocked)
            pacer_learn(queue->pacer, queue->pending_ms, queue->polled_ms);
        queue->callback(queue->context, &(struct atol_ending){OUTCOME_DONE, .results = results,
                                                              .was_blocked = queue->was_blocked});
        return;
    case PROGRESS_WAITING:
        note_delay(queue, "the job is still waiting in the service's queue");
        if (queue->mode != MODE_FENCE)
            break;
        call_on_job(queue, "DELETE", lesser(left_ms(queue), queue->timeout_ms / POLLS_PER_TIMEOUT),
                    on_waiting_job_deleted);
        return;
    case PROGRESS_RUNNING:
        note_delay(queue, "the register has not finished the job");
        break;
    case PROGRESS_BLOCKED:
        queue->was_blocked = true;
        queue->delay = atol_fault_of_job(results);
        break;
    case PROGRESS_GARBLED:
        queue->delay = atol_fault_of_gap("the job's status");
        poll_later(queue, RETRY_MS);
        return;
    }
    poll_later(queue, 0);
}

static void on_polled(void *context, const struct http_result *result)
{
    struct atol_queue *queue = context;
    bool is_refused = result->outcome == HTTP_ANSWERED && result->status / 100 == 4;
    struct json *root;
    struct error error;

    if (has_status(result, 200)) {
        follow(queue, json_parse(result->body, &root, &error) ? json_get(root, "results") : NULL);
        json_free(root);
    } else if (queue->mode == MODE_FENCE && has_status(result, 404)) {
        seal(queue);
    } else if (is_refused || (queue->mode == MODE_FENCE && result->outcome == HTTP_NOT_SENT)) {
        end_by_call(queue, OUTCOME_UNKNOWN, result);
    } else {
        /* A poll that the deadline cut short says less than the one before it. */
        if (left_ms(queue) > 0 || queue->pending_ms < 0)
            queue->delay = fault_of_call(result);
        poll_later(queue, RETRY_MS);
    }
}

static void poll_job(struct atol_queue *queue)
{
    int64_t now_ms = loop_now_ms(queue->loop);

    queue->pending_ms = queue->polled_ms;
    queue->polled_ms = now_ms - queue->accepted_ms;
    call_on_job(queue, "GET",
                lesser(queue->deadline_ms - now_ms, queue->timeout_ms / POLLS_PER_TIMEOUT),
                on_polled);
}

/* Starting. */

static void on_posted(void *context, const struct http_result *result)
{
    struct atol_queue *queue = context;

    if (!has_status(result, 201) && !has_status(result, 200)) {
        end_by_call(queue, result->outcome == HTTP_NOT_SENT ? OUTCOME_NOT_SENT : OUTCOME_UNKNOWN,
                    result);
        return;
    }
    queue->accepted_ms = loop_now_ms(queue->loop);
    poll_later(queue, 0);
}

static void on_posted_only(void *context, const struct http_result *result)
{
    end_by_call(context, OUTCOME_UNKNOWN, result);
}

static void start(struct atol_queue *queue, enum mode mode, struct pacer *pacer)
{
    queue->mode = mode;
    queue->pacer = pacer;
    queue->accepted_ms = loop_now_ms(queue->loop);
    queue->deadline_ms = queue->accepted_ms + queue->timeout_ms;
    queue->polled_ms = queue->pending_ms = -1;
    queue->has_sealed = false;
    note_delay(queue, "the service has not told the job's status");
}

struct buffer *atol_queue_begin(struct atol_queue *queue, struct uuid uuid)
{
    struct uuid_text text = uuid_format(uuid);

    /* The fence of a job that was seen blocked must remember that. */
    queue->was_blocked &= memcmp(&uuid, &queue->uuid, sizeof uuid) == 0;
    queue->uuid = uuid;
    memcpy(queue->job_target.data + sizeof jobs_path, text.text, sizeof text.text - 1);
    queue->body.size = 0;
    json_open_object(&queue->body, NULL);
    json_put_text(&queue->body, "uuid", text.text);
    json_open_array(&queue->body, "request");
    return &queue->body;
}

void atol_queue_run(struct atol_queue *queue, struct pacer *pacer, enum atol_leftover leftover)
{
    start(queue, leftover == ATOL_DELETE_IF_LATE ? MODE_RUN_OR_DELETE : MODE_RUN, pacer);
    post_job(queue, queue->timeout_ms, on_posted);
}

void atol_queue_post(struct atol_queue *queue)
{
    post_job(queue, lesser(queue->timeout_ms, COURTESY_MS), on_posted_only);
}

void atol_queue_abandon(struct atol_queue *queue, const struct fault *fault)
{
    queue->mode = MODE_ABANDON;
    queue->delay = *fault;
    timer_start(queue->timer, 0);
}

void atol_queue_fence(struct atol_queue *queue, struct uuid uuid)
{
    atol_queue_begin(queue, uuid);
    start(queue, MODE_FENCE, NULL);
    poll_job(queue);
}

static void add_unit(struct buffer *target, const char *unit)
{
    if (unit == NULL)
        return;
    buffer_add_text(target, "?deviceID=");
    http_add_encoded(target, unit);
}

struct atol_queue *atol_queue_new(struct loop *loop, const struct link_options *options,
                                  atol_callback *callback, void *context, struct error *error)
{
    const struct device_settings *device = options->device;
    struct http_client_options http = {device->url, device->user, device->password,
                                       .ca_file = device->ca_file, .reply_bytes = REPLY_BYTES_MAX};
    struct http_client *client = http_client_new(loop, &http, error);

    if (client == NULL)
        return NULL;

    struct atol_queue *queue = memory_new(1, sizeof *queue);
    *queue = (struct atol_queue){
        loop, client, timer_new(loop, on_timer, queue), device->timeout_ms, callback, context};
    queue->lease_until_ms = options->lease_until_ms;
    buffer_add_text(&queue->post_target, jobs_path);
    add_unit(&queue->post_target, options->unit);
    buffer_format(&queue->job_target, "%s/%s", jobs_path, uuid_format(queue->uuid).text);
    add_unit(&queue->job_target, options->unit);
    if (trace_open(&queue->trace, loop, options, error))
        return queue;
    atol_queue_free(queue);
    return NULL;
}

void atol_queue_free(struct atol_queue *queue)
{
    if (queue == NULL)
        return;
    trace_close(&queue->trace);
    buffer_clear(&queue->body);
    buffer_clear(&queue->job_target);
    buffer_clear(&queue->post_target);
    timer_free(queue->timer);
    http_client_free(queue->client);
    free(queue);
}
