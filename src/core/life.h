/*
 * A receipt's life. life_apply is the only function that changes a receipt's state.
 *
 * `done` means that exactly one document exists, and `failed` and `cancelled` that none does or
 * ever will. So while a receipt is `sent`, or in review and in doubt, only its drive moves it on.
 */
#pragma once

#include "base/check.h"
#include "core/reason.h"

/* The numbers are stored. */
enum state {
    STATE_QUEUED = 0,
    STATE_SENT = 1, /* may have reached the drive */
    STATE_REVIEW = 2,
    STATE_DONE = 3,
    STATE_FAILED = 4,
    STATE_CANCELLED = 5,
};

enum { STATE_COUNT = STATE_CANCELLED + 1 };

struct life {
    enum state state;
    enum reason reason;
    int64_t version;    /* 1 when accepted, and one more with each change */
    int64_t attempts;   /* that may have reached a drive, and formed nothing */
    int64_t refused_by; /* the drive that refused its content, or 0 */
};

enum life_input {
    LIFE_NONE,
    LIFE_CLAIMED,
    LIFE_CANCEL,
    LIFE_WRONG_FORMAT, /* for every drive that may take it */
    LIFE_PREDECESSOR_DONE,
    LIFE_PREDECESSOR_FAILED,
    LIFE_PREDECESSOR_LATE,

    /* Verdicts on the open attempt. */
    LIFE_FORMED,
    LIFE_NOT_SENT,
    LIFE_NOT_FORMED,
    LIFE_TURNED_AWAY,   /* not formed, by a drive that would have formed no receipt */
    LIFE_REFUSED,       /* not formed, for its content; another slot could give its opinion */
    LIFE_REFUSED_ALONE, /* likewise, and no other slot is working */
    LIFE_UNSETTLED,     /* the archive cannot tell, or the slot has been silent for too long */
    LIFE_RECALLED,      /* fenced after a restore; its pool is held until the archives are read */

    /* What archives have shown of a receipt with no attempt open. */
    LIFE_FOUND,
    LIFE_MAYBE_FORMED,

    /* An operator's decisions. */
    LIFE_WRITTEN_OFF,
    LIFE_RETRY,
    LIFE_REJECT,
};

#define LIFE_ACCEPTED ((struct life){.state = STATE_QUEUED, .version = 1})
#define LIFE_CANCELLED_EARLY ((struct life){.state = STATE_CANCELLED, .version = 1})

/* A verdict is `drive`'s. False, changing nothing, if the input makes no sense in that state. */
MUST_USE bool life_apply(struct life *life, enum life_input input, int64_t drive,
                         int64_t attempts_max);

/* Whether an attempt is open, so that a document may or may not exist. */
bool life_in_doubt(const struct life *life);

/* Whether a cancel would find it cancelled, or make it so. */
bool life_can_cancel(const struct life *life);

bool state_is_final(enum state state);
const char *state_name(enum state state);
MUST_USE bool state_find(const char *name, enum state *state);
