/* Subscriptions as operators see and steer them. */
#pragma once

#include "store/journal.h"

struct subscription_record {
    const char *name, *type;
    const char *node; /* that has it, or had it when it died; may be NULL */
    bool is_paused;
    int64_t place;
    int64_t behind;    /* entries of the log beyond its place, wanted or not */
    int64_t behind_ms; /* the time of the first of them, or 0 */
    int64_t delivered, retrying, in_review;

    /* While its sink takes nothing. */
    int64_t down_ms, review;
    const char *failure;
};

struct subscription_list {
    int64_t incarnation; /* that the places belong to */
    const struct subscription_record *records;
    size_t count;
};

/* By name. It includes those that have left the configuration and are not yet forgotten. */
struct subscriptions_query {
    struct job job;
    const char *after; /* a name, or NULL for the first page */
    size_t limit;

    struct subscription_list list;
    bool has_more;
};

void store_list_subscriptions(struct store *store, struct subscriptions_query *query);

enum steering {
    STEER_PAUSE,
    STEER_RESUME,
    STEER_REWIND, /* never forward, so that a mistake can lose nothing */
    STEER_SKIP,   /* never back */
    STEER_FORGET,
    STEER_COUNT,
};

const char *steering_name(enum steering steering);

/* A place in the log. */
struct landmark {
    enum { LANDMARK_START, LANDMARK_END, LANDMARK_TIME, LANDMARK_PLACE } kind;
    int64_t unix_ms;
    int64_t incarnation, place;
};

struct steer_job {
    struct job job;
    const char *name, *operator_name;
    enum steering steering;
    struct landmark to;  /* of a rewind or a skip */
    const char *to_text; /* as it was given, for the audit trail */

    enum { STEER_DONE, STEER_NO_SUCH_NAME, STEER_PLACE_GONE, STEER_IN_USE } result;
    struct subscription_list list; /* that one; if it is forgotten, as it last was */
};

void store_steer_subscription(struct store *store, struct steer_job *job);

/* Within the store. */

struct subscription_list subscriptions_read_all(struct commit *commit);
