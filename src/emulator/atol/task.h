/*
 * One task of a job: running it on a register, and what is remembered of it for later polls.
 * The faults that decide how a receipt ends are drawn here.
 */
#pragma once

#include "base/json_read.h"
#include "emulator/till.h"

enum task_status {
    TASK_WAIT,
    TASK_IN_PROGRESS,
    TASK_BLOCKED,
    TASK_READY,
    TASK_ERROR,
    TASK_INTERRUPTED,
    TASK_CANCELED,
};

enum task_result {
    RESULT_NONE,
    RESULT_TEXT,
    RESULT_DOCUMENT,
    RESULT_UNPRINTED_DOCUMENT,
    RESULT_PARTIAL_DOCUMENT,
};

/* A document is kept as its attributes, which are smaller than its JSON. */
struct task {
    uint8_t status; /* enum task_status */
    uint8_t result; /* enum task_result */
    uint16_t code;
    uint32_t number_before; /* the drive's last document when the task began */
    char *text;             /* owned: the result as JSON, or the details of the error */
    struct task_plan *plan; /* owned: what is to be done; NULL once it has run */
    struct attributes document;
};

/* Buffers that tasks reuse. Zeroed, it is ready. */
struct task_desk {
    struct buffer tags, text;
    struct sheet sheet;
};

void task_clear_desk(struct task_desk *desk);

/* Whether the task forms a document. */
bool task_is_fiscal(const struct json *json);

/* Whether an array of tasks has a receipt or a correction. */
bool task_has_receipt(const struct json *tasks);

/*
 * Makes a waiting task of its JSON. It is read now, so that its tree need not wait in the queue,
 * but a flaw in it comes out only when it runs.
 */
void task_init(struct task *task, struct task_desk *desk, const struct till *till,
               const struct json *json);

/* Ends one that will not run. */
void task_skip(struct task *task, enum task_status status);

/* How long it will take. A register refuses at once what its state does not allow. */
int64_t task_duration_ms(const struct task *task, struct till *till);

/* Leaves it ready, in error or blocked. The work began `took_ms` ago. */
void task_run(struct task *task, struct task_desk *desk, struct till *till, int64_t took_ms);

/* Settles a blocked task as the real service does: by whether the drive's number has grown. */
void task_recover(struct task *task, const struct till *till);

/* Appends it as an element of `results`. */
void task_put(struct buffer *out, const struct task *task, const struct till *till);

/* Appends the member `error`. `detail` may be NULL. */
void task_put_error(struct buffer *out, int code, const char *detail);

/* Appends the answer to a direct operation such as "queryFnStatus". False if there is none such. */
MUST_USE bool task_query(struct buffer *out, const struct till *till, const char *operation);
