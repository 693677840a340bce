/*
 * One task of a job: running it on a register, and what is remembered of it for later polls.
 * The faults that decide how a receipt ends are drawn here.
 */
#pragma once

#include "base/json_read.h"
#include "emulator/till.h"

enum errand_status {
    ERRAND_WAIT,
    ERRAND_IN_PROGRESS,
    ERRAND_BLOCKED,
    ERRAND_READY,
    ERRAND_ERROR,
    ERRAND_INTERRUPTED,
    ERRAND_CANCELED,
};

enum errand_result {
    RESULT_NONE,
    RESULT_TEXT,
    RESULT_DOCUMENT,
    RESULT_UNPRINTED_DOCUMENT,
    RESULT_PARTIAL_DOCUMENT,
};

/* A document is kept as its attributes, which are smaller than its JSON. */
struct errand {
    uint8_t status; /* enum errand_status */
    uint8_t result; /* enum errand_result */
    uint16_t code;
    uint32_t number_before;   /* the drive's last document when the task began */
    char *text;               /* owned: the result as JSON, or the details of the error */
    struct errand_plan *plan; /* owned: what is to be done; NULL once it has run */
    struct attributes document;
};

/* Buffers that tasks reuse. Zeroed, it is ready. */
struct errand_desk {
    struct buffer tags, text;
    struct sheet sheet;
};

void errand_clear_desk(struct errand_desk *desk);

/* Whether the task forms a document. */
bool errand_is_fiscal(const struct json *task);

/* Whether an array of tasks has a receipt or a correction. */
bool errand_has_receipt(const struct json *tasks);

/*
 * Makes a waiting errand of the task. It is read now, so that its tree need not wait in the queue,
 * but a flaw in it comes out only when it runs.
 */
void errand_init(struct errand *errand, struct errand_desk *desk, const struct till *till,
                 const struct json *task);

/* Ends one that will not run. */
void errand_skip(struct errand *errand, enum errand_status status);

/* How long it will take. A register refuses at once what its state does not allow. */
int64_t errand_duration_ms(const struct errand *errand, struct till *till);

/* Leaves it ready, in error or blocked. The work began `took_ms` ago. */
void errand_run(struct errand *errand, struct errand_desk *desk, struct till *till,
                int64_t took_ms);

/* Settles a blocked task as the real service does: by whether the drive's number has grown. */
void errand_recover(struct errand *errand, const struct till *till);

/* Appends it as an element of `results`. */
void errand_put(struct buffer *out, const struct errand *errand, const struct till *till);

/* Appends the member `error`. `detail` may be NULL. */
void errand_put_error(struct buffer *out, int code, const char *detail);

/* Appends the answer to a direct operation such as "queryFnStatus". False if there is none such. */
MUST_USE bool errand_query(struct buffer *out, const struct till *till, const char *operation);
