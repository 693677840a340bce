/*
 * One register's queue in the service: posting a job, polling it to its end, and the fence.
 *
 * A job is posted once, whatever happens; only polls and deletions are repeated. One operation runs
 * at a time. It ends with one call of the callback, within the device's timeout and a second more.
 */
#pragma once

#include "base/json_read.h"
#include "drivers/driver.h"
#include "drivers/pacer.h"

struct atol_queue;

/* Valid during the callback. */
struct atol_ending {
    enum outcome outcome;       /* done: the job has a final status, of whatever kind */
    struct fault fault;         /* unless done */
    const struct json *results; /* one for each task; NULL if the fence found no job */
    bool was_blocked;           /* then the service has judged the outcome by number alone */
};

/* It may start the next operation, or free the queue. */
typedef void atol_callback(void *context, const struct atol_ending *ending);

/* NULL on failure. */
struct atol_queue *atol_queue_new(struct loop *loop, const struct link_options *options,
                                  atol_callback *callback, void *context, struct error *error);

/* An operation in flight is dropped without its callback. */
void atol_queue_free(struct atol_queue *queue);

/* Starts writing a job. Its tasks go into the buffer, as the elements of an open JSON array. */
struct buffer *atol_queue_begin(struct atol_queue *queue, struct uuid uuid);

enum atol_leftover { ATOL_KEEP_IF_LATE, ATOL_DELETE_IF_LATE };

/* Posts the job and waits for its end. `pacer` times the polls, and learns from a success. */
void atol_queue_run(struct atol_queue *queue, struct pacer *pacer, enum atol_leftover leftover);

/* Posts the job, and ends with the answer to that, never done. */
void atol_queue_post(struct atol_queue *queue);

/* Drops the job, and ends as unknown on the next turn of the loop, so that it counts as a try. */
void atol_queue_abandon(struct atol_queue *queue, const struct fault *fault);

/* Done when the job with that uuid has ended, or the uuid is used up so that it never starts. */
void atol_queue_fence(struct atol_queue *queue, struct uuid uuid);
