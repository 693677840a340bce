/* Receipts, slots and pools as the store tells of them. A text that does not apply is NULL. */
#pragma once

#include "core/ledger.h"
#include "core/wear.h"

enum { PRIORITY_MAX = 9 };

/* When and where a receipt may be formed. Zeroed, it is in its turn on any slot. */
struct schedule {
    const char *slot;  /* that it is pinned to */
    const char *after; /* the external_id that must be done first */
    int64_t priority;  /* the higher first; 0 with a slot */
    int64_t not_before_ms;
};

struct receipt_record {
    int64_t sequence; /* the order of acceptance */
    struct uuid id;
    const char *pool, *external_id, *correlation_id, *callback_url;
    enum operation operation; /* OPERATION_UNKNOWN if it was cancelled before it came */
    bool is_correction;
    int64_t total_kopecks;
    unsigned formats;
    const char *warnings; /* a JSON array */
    struct schedule schedule;
    int64_t accepted_ms, changed_ms;
    const struct uuid *repairs; /* the receipt whose surplus document it reverses */

    struct life life;
    const char *slot; /* that has it, or had it last */
    int error_code;   /* the device's, with the latest change */
    const char *error_text;

    /* Once it is done. */
    struct attributes attributes;
    const char *registration, *ofd_inn, *fns_site;
};

/* Why a receipt is still queued. */
struct waiting_record {
    bool is_held, follows, is_pool_held;
    int64_t slots[HEALTH_COUNT]; /* those that could form it */
};

/* One change in a receipt's history. */
struct change_record {
    int64_t version, at_ms;
    enum state state;
    enum reason reason;
    const char *slot, *detail;
};

struct drive_record {
    int64_t id;
    const char *serial, *inn;
    const char *slot; /* that has it, or had it last */
    uint32_t shift_number;
    enum format format;
    bool is_in_slot, is_unread;
    int64_t attached_ms, retired_ms, written_off_ms; /* 0 for what has not happened */
    struct wear wear;

    /* Its last finished reconciliation, or 0. */
    int64_t reconciled_ms, reconciled_number;
    int64_t unreconciled; /* at most so many of its documents have never been compared */
    bool is_being_reconciled;
};

struct slot_record {
    int64_t position; /* in the configuration */
    const char *name, *pool, *device;
    const char *node; /* that holds it */
    enum mode mode;
    enum health health;
    enum reason reason;
    const char *detail;
    int64_t troubled_ms;       /* since when it has had a reason; 0 if it has none */
    struct drive_record drive; /* zeroed if it has none */
};

/* One thing that an operator has done, or with no operator, that was done to the store. */
struct trail_record {
    int64_t id, at_ms;
    const char *operator_name, *action;
    int64_t review, review_version; /* as the operator found it */
    const char *subject, *detail, *comment;
};

struct node_record {
    const char *name, *version;
    bool is_alive, is_leaving;
    int64_t enrolled_ms, seen_ms; /* by its own clock */
    int64_t offered, held;        /* slots */
};

struct pool_record {
    const char *name;
    unsigned formats; /* of its drives; 0 until one has been seen */
    int64_t receipts[STATE_COUNT];
    int64_t kopecks[STATE_REVIEW + 1]; /* of those that are unfinished */
};

static inline int64_t pool_record_backlog(const struct pool_record *pool)
{
    return pool->receipts[STATE_QUEUED] + pool->receipts[STATE_SENT] + pool->receipts[STATE_REVIEW];
}
