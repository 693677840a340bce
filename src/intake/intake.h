/*
 * The one way in for receipts, whatever route brings them.
 *
 * A route makes a submission of one or more commands and sends it. The answer comes only after
 * the commit that justifies it. A command whose key is already stored is a repeat or a conflict,
 * even if the configuration, the drives or a full backlog would refuse it now.
 */
#pragma once

#include "api/gate.h"
#include "net/loop.h"
#include "store/store.h"

enum {
    COMMAND_BYTES_MAX = 1 << 20,
    SUBMISSION_MAX = 1000, /* commands */
};

struct intake *intake_new(struct loop *loop, struct store *store);

/* It must have been closed, and the store drained since. */
void intake_free(struct intake *intake);

void intake_notice(struct intake *intake, const struct notice *notice);

/* False once it is closed, and for a few seconds after a write has failed. */
bool intake_is_ready(const struct intake *intake);

/* Ends every wait, and refuses what comes from now on. */
void intake_close(struct intake *intake);

enum admission {
    ADMISSION_CREATED,
    ADMISSION_REPEAT,
    ADMISSION_CONFLICT, /* the key has other content */
    ADMISSION_CANCELLED,
    ADMISSION_TOO_LATE, /* for a cancel */
    ADMISSION_VALID,    /* a dry run, of a key that is free */

    /* With these nothing is stored, and the key stays as it was. */
    ADMISSION_INVALID,
    ADMISSION_UNKNOWN_POOL,
    ADMISSION_TOO_LARGE,
    ADMISSION_RATE_LIMITED,
    ADMISSION_BACKLOG_FULL,
    ADMISSION_UNDECIDED, /* a cancel, of a receipt that a restored store may have forgotten */

    ADMISSION_UNAVAILABLE, /* it may or may not be stored: the caller sends it again */
};

struct answer {
    enum admission admission;
    struct notes faults; /* if invalid, or of an unknown pool */

    /*
     * The receipt, wherever the key is stored. If valid, only the pool, external_id, total
     * and warnings that it would have.
     */
    const struct receipt_record *record;
    int64_t retry_after_s;
    bool is_dry_run;
    bool is_unfit;   /* if unavailable: the store works, and refuses this command's data */
    bool may_repeat; /* if not, it is invalid even where its key is stored */
};

/* One answer for each command, in order, valid during the call. It may be called at once. */
typedef void submission_callback(void *context, const struct answer *answers, size_t count);

struct submission_options {
    const struct caller *caller;
    struct command_route route;
    bool is_dry_run;
    int64_t wait_ms; /* hold the answer until every receipt is final, or for this long */
    submission_callback *callback;
    void *context;
};

/* `count` commands are then added, and the submission is sent. It frees itself after answering. */
struct submission *submission_new(struct intake *intake, const struct submission_options *options,
                                  size_t count);

/*
 * Keeps neither argument. `text` is what `json` was parsed from; if that is longer than
 * COMMAND_BYTES_MAX it need not have been parsed.
 */
void submission_add(struct submission *submission, const struct json *json, struct bytes text);

void submission_send(struct submission *submission);

/* In place of sending: frees it, with nothing stored and no answer. */
void submission_drop(struct submission *submission);

/* Nobody is listening any more: it answers as soon as it can. */
void submission_stop_waiting(struct submission *submission);
