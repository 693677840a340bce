/* One slot at work: it turns the core's actions into jobs and commands, and back into events. */
#pragma once

#include <sys/queue.h>

#include "base/arena.h"
#include "gateway/fleet.h"
#include "gateway/meters.h"
#include "gateway/reconciler.h"
#include "store/ledgers.h"
#include "store/nodes.h"
#include "store/slots.h"

struct runner;

/* What every runner shares. */
struct site {
    struct loop *loop;
    struct store *store;
    struct policy policy;
    size_t slot_count; /* in the configuration */
    struct meters meters;
    int64_t lease_ms, lease_until_ms; /* nothing is sent to a device after that */
    bool is_halted;                   /* events are dropped, so that nothing more is sent */

    /* The runner has stopped and holds no job. The callback may free it. */
    void (*on_stopped)(struct site *site, struct runner *runner);
};

/* The runners of one pool. */
struct crew {
    TAILQ_HEAD(, runner) idle; /* longest first, which spreads the wear over the drives */
    size_t working;
};

struct runner {
    struct site *site;
    struct crew *crew;
    struct arena arena;
    struct slot_settings settings; /* a copy, since a slot may outlive its configuration */

    int64_t epoch;          /* that it works under; 0 until it is started */
    struct grant grant;     /* by the latest roster, less the name; an epoch of 0 is none */
    bool is_lost, gives_up; /* why it stops by itself: the slot is another's, or out of reach */

    struct slot slot;
    struct link *link;
    struct meter *meter;
    struct timer *timer;
    struct reconciler *reconciler;
    struct ledger_job job;
    struct buffer attempt_bytes; /* what the ledger's open attempt points to */
    struct report_job report;    /* the latest */
    bool is_reporting, is_idle, is_working;
    bool awaits_lease;                /* its action is yet to be performed */
    int64_t asked_ms, unreachable_ms; /* when the last command began; the first that failed so */
    TAILQ_ENTRY(runner) in_idle;

    /* The gateway's. */
    LIST_ENTRY(runner) in_gateway;
    struct runner *successor; /* starts under this name once this one has stopped */
    uint64_t generation;
};

/* NULL on failure. It does nothing until it is started. */
struct runner *runner_new(struct site *site, const struct slot_settings *settings,
                          struct error *error);

/* The store must hold no job of it. */
void runner_free(struct runner *runner);

void runner_start(struct runner *runner, struct crew *crew, int64_t epoch);

/* The lease has been renewed. */
void runner_go_on(struct runner *runner);

void runner_tell(struct runner *runner, enum slot_event_kind wake_or_news);
void runner_stop(struct runner *runner, enum slot_leave leave);
