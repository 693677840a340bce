/*
 * The store: everything that must outlast the process.
 *
 * Work is given to it as jobs, declared in the headers beside this one. Writes run on one thread,
 * and all those that arrive during a commit form the next. Queries run on another, over a
 * read-only connection. Everything here, callbacks included, belongs to the thread that opened it.
 */
#pragma once

#include "base/crypto.h"
#include "base/exposition.h"
#include "base/text.h"
#include "core/record.h"
#include "store/page.h"

struct store;

/*
 * The first member of every job. The caller sets `now_ms` and `done`, and leaves the job and all
 * that it points to alone until `done`. The job's results are valid only during that call.
 */
struct job {
    int64_t now_ms;                /* Unix time */
    void (*done)(struct job *job); /* may be NULL */
    const char *account;           /* in whose lane it waits; may be NULL */

    /* For a write: it is on disk. If false it may or may not be, and the results mean nothing. */
    bool succeeded;
    bool is_unfit; /* it failed by itself and for its data, so it would fail again */

    const struct job_kind *kind;
    struct job *next;
    size_t weight; /* in receipts */
};

/*
 * Something that a commit did, and that somebody may be waiting for. It reaches other nodes
 * as its bytes, so `pool` and `slot` must stay its only pointers.
 */
struct notice {
    enum notice_kind {
        NOTICE_QUEUED, /* any slot of `pool` may have work: one of `formats`, not `shunned_drive` */
        NOTICE_PINNED, /* `slot` may have work */
        NOTICE_FINAL,  /* `receipt` has ended */
        NOTICE_DUE,    /* a wait ends at `due_ms` */
        NOTICE_SLOT,   /* the ledger, the mode or the hold of `slot` has been changed for it */
        NOTICE_WATCH,  /* the cause of some review may have come or gone */
        NOTICE_ROSTER, /* slots may have changed hands, in the roster of `stamp` */
        NOTICE_EVENTS, /* the log has grown */
        NOTICE_SUBSCRIPTION, /* an operator has acted on `subscription`; NULL is any */
        NOTICE_RETRY,        /* an operator wants some rejected command offered again */
        NOTICE_SIGN_OUT,     /* some session of the console has ended */
    } kind;
    const char *pool;
    union {
        const char *slot, *subscription;
    };
    unsigned formats;
    int64_t shunned_drive, receipt, due_ms, stamp;
};

/*
 * A commit's notices come after the `done` of all its jobs, and before any later commit's. In a
 * shared store the other nodes' come too, and a notice may come late or more than once.
 */
typedef void store_listener(void *context, const struct notice *notice);

enum { STORE_LEASE_DEFAULT_MS = 10000 };

struct store_options {
    const char *location; /* the path of a SQLite file, or the URL of a PostgreSQL database */

    /* Only for PostgreSQL. */
    int64_t lease_ms;                 /* a node that stalls holds the others up for less */
    bool has_synchronous_replication; /* so that a promotion is not a restore */
};

/* NULL on failure. */
struct store *store_open(const struct store_options *options, store_listener *listener,
                         void *context, struct error *error);

/* Whether other nodes may be working in it too. */
bool store_is_shared(const struct store *store);

/* Whether the connection to a shared store is known to be down. */
bool store_is_cut_off(const struct store *store);

/* Finishes every job first. */
void store_close(struct store *store);

/*
 * When this descriptor is readable, call store_deliver. It starts the jobs that have been given,
 * and makes the callbacks that are due.
 */
int store_descriptor(const struct store *store);
void store_deliver(struct store *store);

/* Blocks and delivers until no job is left, not even those that the callbacks give. */
void store_drain(struct store *store);

/* How this process's writes have fared, as of the latest commit delivered. */
struct writer_report {
    struct histogram latency; /* of those that committed */
    int64_t failures;         /* but for those of one row's data */
    int64_t waiting;          /* jobs */
};

const struct writer_report *store_report_writer(const struct store *store);

/* The id of a receipt, whether or not it exists. */
struct uuid store_receipt_id(struct store *store, const char *pool, const char *external_id);

/*
 * A secret that only this installation can derive, the same after a restart and on every node. It
 * tells nothing of the secret for another purpose or subject, nor of any receipt's id.
 */
struct digest store_secret(struct store *store, const char *purpose, struct bytes subject);

/* As of the latest commit delivered; NULL for a pool that was never enrolled. */
const struct pool_record *store_pool(const struct store *store, const char *name);
