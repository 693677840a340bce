/* What operators decide, of reviews, slots and drives. Each decision is put in the audit trail. */
#pragma once

#include "core/review.h"
#include "store/store.h"

/* The first member of each job here. */
struct decision {
    struct job job;
    const char *operator_name, *comment;

    enum decision_result {
        DECISION_MADE,

        /* With these nothing has changed. */
        DECISION_NO_SUBJECT,  /* there is no such review, slot or drive */
        DECISION_OUTDATED,    /* the review is closed, or no longer at that version */
        DECISION_NOT_ALLOWED, /* the review does not offer that action */
        DECISION_BAD_DOCUMENT,
        DECISION_REFUSED, /* as things stand */
    } result;
    const char *refusal; /* in words, with the last two */
};

struct resolve_job {
    struct decision decision;
    int64_t id;
    int64_t version; /* that the operator saw, or 0 for any */
    enum review_action action;

    /* To confirm: its number, and its serial if need be. After a write-off, its sign and time. */
    struct attributes document;

    struct review review; /* as it is left */
};

void store_resolve_review(struct store *store, struct resolve_job *job);

/* Changes neither the evidence nor the version. */
struct assign_job {
    struct decision decision;
    int64_t id;
    const char *owner; /* NULL for nobody */

    struct review review;
};

void store_assign_review(struct store *store, struct assign_job *job);

enum slot_order { ORDER_PAUSE, ORDER_RESUME, ORDER_RETIRE, ORDER_ADOPT, ORDER_COUNT };

const char *slot_order_name(enum slot_order order);

/* An order that is already in force is no error. */
struct order_job {
    struct decision decision;
    const char *name;
    enum slot_order order;

    const struct slot_record *slot;
};

void store_order_slot(struct store *store, struct order_job *job);

struct drive_job {
    struct decision decision;
    const char *serial;

    struct drive_record drive;
};

void store_write_off_drive(struct store *store, struct drive_job *job);

/* Within the store. */

struct commit;

/* The decision of that job, as one that has found no subject. */
struct decision *decision_begin(struct job *job);

/* It is made, and put in the trail, unless there is a refusal. */
void decision_conclude(struct commit *commit, struct decision *decision, const char *refusal,
                       struct trail_record record);
