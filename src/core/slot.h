/*
 * The slot protocol: how one drive forms each receipt exactly once.
 *
 * slot_step takes an event and returns the one thing to do next. It does no I/O and reads no
 * clock. The ordinary round is
 *
 *     RECORD (the last verdict, and a claim)  ->  FORM  ->  RECORD  ->  ...
 *
 * so an attempt is on disk before it is sent, and is sent once. Any other ending of FORM but a
 * complete success with the next number, or a proof that nothing was sent, starts an audit:
 *
 *     FENCE  ->  STATUS  ->  READ each document after the last one known  ->  RECORD
 *
 * The same audit, without the fence when no attempt is open, runs at the start, after any failure,
 * after a shift command and while idle. A step of it that fails is never a verdict: the slot rests
 * and audits again. What an audit cannot explain blocks the slot.
 *
 * An unread drive is fenced and read likewise, in batches. The keys of the attempts that the store
 * has forgotten cannot be fenced, so the reading ends only after a quiet period.
 */
#pragma once

#include "core/archive.h"
#include "core/health.h"
#include "core/policy.h"
#include "core/shift.h"

enum slot_action {
    SLOT_CARRY_ON, /* the action under way stands */

    /* For the store, which answers with SLOT_STORED, SLOT_STALE or SLOT_NOT_STORED. */
    SLOT_LOAD,   /* read the ledger of the slot's drive */
    SLOT_ATTACH, /* make the drive of `status` the slot's, and read its ledger */
    SLOT_RECORD, /* write `entry` */

    /* For the driver, which answers with SLOT_REPLIED. */
    SLOT_STATUS,
    SLOT_OPEN_SHIFT,
    SLOT_CLOSE_SHIFT,
    SLOT_FORM,
    SLOT_FENCE,
    SLOT_LOOK, /* read the document of `errand` */
    SLOT_READ, /* the document `reading` */

    /* Each lasts `wait_ms` and ends with SLOT_TIMER, unless SLOT_NEWS comes first. */
    SLOT_IDLE,   /* also ends with SLOT_WAKE */
    SLOT_PARKED, /* blocked, spent or told not to work */
    SLOT_REST,

    SLOT_STOPPED,
};

static inline bool slot_is_for_device(enum slot_action action)
{
    return action >= SLOT_STATUS && action <= SLOT_READ;
}

/* When a slot that claims no more will stop. Only the last stops between a claim and its sending.
 */
enum slot_leave {
    LEAVE_NEVER,
    LEAVE_WHEN_SETTLED,  /* once no attempt is open: nobody else will settle it */
    LEAVE_WHEN_HELPLESS, /* then, or when blocked: the process is ending */
    LEAVE_TO_SUCCESSOR,  /* unless it is forming: another takes over at the same endpoint */
    LEAVE_AT_ONCE,       /* another may have taken over already */
};

enum slot_event_kind {
    SLOT_TIMER, /* also starts a new slot */
    SLOT_WAKE,  /* a receipt is queued */
    SLOT_NEWS,  /* somebody else has changed its ledger, its mode or its pool's hold */
    SLOT_ERRAND,
    SLOT_STOP,
    SLOT_REPLIED,
    SLOT_STORED,
    SLOT_STALE,      /* the ledger had moved on, or the drive is another slot's */
    SLOT_NOT_STORED, /* the commit failed, and may or may not have happened */
};

/* A document that somebody wants read, once the drive agrees with its ledger and is free. */
struct errand {
    uint32_t number; /* 0 for none */
    bool needs_status;
};

struct slot_event {
    enum slot_event_kind kind;
    int64_t now_ms, wall_ms;
    uint32_t chance;           /* any random number */
    bool has_working_peer;     /* another slot of the pool could give its opinion of a receipt */
    enum slot_leave leave;     /* with SLOT_STOP */
    struct errand errand;      /* with SLOT_ERRAND */
    const struct reply *reply; /* with SLOT_REPLIED */

    /* With SLOT_STORED. What it points to must last until the next one. */
    const struct ledger *ledger;
};

/* How the slot was last found. Never busy or in a mode, which the ledger tells. */
struct condition {
    enum health health;
    enum reason reason;
    struct fault fault;
};

enum { STRIKES_MAX = 3 };

/* Its owner reads it, and only slot_step changes it. */
struct slot {
    const char *inn, *endpoint;
    const struct policy *policy;
    int64_t quiet_ms; /* the longest that a command may be on its way */

    enum slot_action action; /* under way */
    struct entry entry;
    uint32_t reading;
    int64_t wait_ms;
    struct errand errand; /* dropped if the drive is changed, or becomes unread */

    struct ledger ledger;
    struct drive_status status;
    int64_t checked_ms; /* Unix time of `status`; 0 if there is none yet */
    int64_t status_asked_ms, status_due_ms, quiet_until_ms;
    struct shift shift;
    struct condition condition;

    /* What the device said of the open attempt: never a verdict, only the cause or the details. */
    struct fault attempt_fault;
    struct attributes attempt_result;

    struct archive archive;
    bool has_archive; /* it is of this ledger, so an audit that failed goes on where it was */

    enum slot_action unstored; /* to be asked for again after the rest, or SLOT_CARRY_ON */
    int64_t failures, store_failures, shift_failures; /* in a row */
    int64_t refused[STRIKES_MAX]; /* different receipts, since one was last formed */
    size_t refused_count;
    enum slot_leave leave;
    bool has_news; /* since the ledger was last loaded */
};

/* Borrows its arguments. The slot must not move in memory afterwards. */
void slot_init(struct slot *slot, const char *inn, const char *endpoint, int64_t quiet_ms,
               const struct policy *policy);

enum slot_action slot_step(struct slot *slot, const struct slot_event *event);

/* Whether it can be expected to claim soon, and so to give a second opinion of a receipt. */
bool slot_is_working(const struct slot *slot);
