/* The store's half of core/reconciliation.h. */
#pragma once

#include "core/reconciliation.h"
#include "store/decisions.h"

/* A span of one drive's numbers, from its planning to its saving. */
struct span_work {
    int64_t drive;
    struct reconciliation state; /* as the planning left it */
    struct number_span span;
    struct check checks[CHECKS_MAX];
    size_t count;
};

struct span_query {
    struct job job;
    int64_t drive, period_ms, pace_ms;
    int64_t near; /* the sequence of a receipt that was formed about then, or 0 */

    int64_t due_ms;               /* with no work: Unix time at which to ask again */
    const struct span_work *work; /* NULL if there is none now */
};

void store_plan_span(struct store *store, struct span_query *query);

/* Changes nothing if the drive's reconciliation has moved on since the span was planned. */
struct span_job {
    struct job job;
    const struct span_work *work;
    const struct difference *differences;
    size_t difference_count;

    size_t news; /* differences that were not known */
};

void store_save_span(struct store *store, struct span_job *job);

/* An operator asks for a whole pass. */
void store_ask_reconciliation(struct store *store, struct drive_job *job);

/* Within the store. NULL, or why it is refused. */
const char *reconciliations_ask(struct commit *commit, int64_t drive);
