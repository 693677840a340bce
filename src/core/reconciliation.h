/*
 * Reconciliation: what the store has of a drive, held against the drive's archive.
 *
 * The slot protocol only looks beyond the last number that is accounted for. A pass goes over the
 * numbers before it, a span at a time:
 *
 *     some OLD ones, in rotation  ->  all that are NEW  ->  the store's receipts BEYOND the last
 *
 * Every number for which the store has no receipt is read, and must not be one. Every other is read
 * too, unless that would take more than half the period: then they are sampled evenly, and the rest
 * are caught up on between passes. A whole pass reads everything since first contact. An operator
 * can ask for one, and a difference brings one on.
 */
#pragma once

#include "core/ledger.h"

enum { CHECKS_MAX = 128 }; /* documents that are read for one span */

/* The numbers are stored. */
enum pass_stage { PASS_NONE = 0, PASS_ASKED = 1, PASS_OLD = 2, PASS_NEW = 3, PASS_BEYOND = 4 };

/* What the store keeps for each drive. */
struct reconciliation {
    int64_t version;

    /* Of the last pass that was finished; 0 before the first. */
    int64_t finished_ms;
    uint32_t through;

    /* At most so many receipts up to `through` have never been read, and none up to `compared`. */
    int64_t skipped;
    uint32_t compared;

    uint32_t revisited; /* where the rotation stands */

    /* Of the pass under way. */
    enum pass_stage stage;
    bool is_whole;
    uint32_t reached, goal;
    int64_t skipping;
};

/* The ledger's numbers, and what decides how many documents can be read. */
struct pass_limits {
    uint32_t first_number, last_number;
    int64_t period_ms;
    int64_t pace_ms; /* from one read to the next; 0 if it is not known */
};

struct number_span {
    uint32_t after, through;
    uint32_t stride; /* every how many receipts one is read; 0 if only receipts are, all of them */
    int64_t skipped;
};

/* A number, and what the store says that it is. */
struct check {
    uint32_t number, sign;
    int64_t receipt; /* 0 if it has none with that number */
    int64_t total_kopecks;
    enum operation operation;
};

/* The numbers are stored. */
enum discord {
    DISCORD_NONE = 0,
    DISCORD_UNRECORDED = 1, /* the archive has a receipt, and the store none */
    DISCORD_MISSING = 2,    /* the reverse */
    DISCORD_ALTERED = 3,    /* the two have another sign, total or operation */
    DISCORD_UNREADABLE = 4,
};

struct difference {
    enum discord discord;
    struct check recorded;
    struct stray found; /* zeroed unless the archive has a receipt there */

    /* Of the recorded receipt. Read with it, and not stored. */
    struct uuid receipt_id;
    const char *external_id;
};

const char *discord_name(enum discord discord);

/* Unix time at which there is work to do; INT64_MAX for never. */
int64_t reconciliation_due_ms(const struct reconciliation *state, int64_t attached_ms,
                              int64_t period_ms, int64_t now_ms);

/* The next span. It begins a pass if none is under way. */
struct number_span reconciliation_plan(struct reconciliation *state,
                                       const struct pass_limits *limits);

/* The next span of what passes have skipped. Only between passes, and if there is any. */
struct number_span reconciliation_catch_up(const struct reconciliation *state);

/*
 * Chooses what to read, and returns how many. `receipts` are all of the span's, by number. The span
 * is cut short where the checks run out.
 */
size_t reconciliation_choose(struct number_span *span, const struct check *receipts, size_t count,
                             struct check checks[CHECKS_MAX]);

/* The span has been read. `has_news` if that showed a difference that was not known. */
void reconciliation_advance(struct reconciliation *state, const struct number_span *span,
                            bool has_news, int64_t now_ms);

/* The readings of one check so far. Zeroed before the first. */
struct inquiry {
    struct difference difference;
    int64_t failures;
};

/*
 * True once the check is settled, as `difference` says. Otherwise it must be read again, after the
 * drive's status: not every register tells which drive a document is from, so one reading proves
 * no difference. A register refuses to be read for many passing reasons, so a document that it
 * should have counts as unreadable only once it `is_stuck`: has given none for as long as a doubt
 * may last.
 */
MUST_USE bool inquiry_add(struct inquiry *inquiry, const struct check *check,
                          const struct reply *reply, const struct ledger *ledger, bool is_stuck);

/* How long the drive is left alone after a read that took so long. */
int64_t reconciliation_rest_ms(int64_t took_ms, bool is_busy, size_t slot_count);
