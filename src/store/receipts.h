/* Receipts' rows: reading them, and the one way in which a state is changed. */
#pragma once

#include "store/commit.h"

/* A document's attributes less the serial, in any table that has them. */
#define ATTRIBUTE_COLUMNS                                                                          \
    "document_number, document_sign, document_shift, document_number_in_shift, document_time_s,"   \
    " document_offset_s, document_operation, document_total_kopecks"

#define ATTRIBUTE_VALUES(a)                                                                        \
    db_integer((a)->number), db_integer((a)->sign), db_integer((a)->shift),                        \
        db_integer((a)->number_in_shift), db_integer((a)->time.seconds),                           \
        (a)->time.has_offset ? db_integer((a)->time.offset_s) : db_key(0),                         \
        db_integer((a)->operation), db_integer((a)->total_kopecks)

void receipts_take_attributes(struct db_row *row, struct attributes *attributes);

/* What a change of state needs to know, from `receipts r`. */
#define STANDING_COLUMNS                                                                           \
    "r.sequence, r.pool, r.formats, r.state, r.reason, r.version, r.attempts, r.refused_by,"       \
    " r.pinned_slot, r.priority, r.accepted_ms, r.not_before_ms, r.has_followers, r.total_kopecks"

struct standing {
    int64_t sequence;
    const char *pool;
    unsigned formats;
    struct life life;
    const char *pinned_slot;
    int64_t priority, accepted_ms, not_before_ms;
    bool has_followers;
    int64_t total_kopecks;
};

struct standing receipts_take_standing(struct db_row *row);

/* False only once the transaction has failed. */
MUST_USE bool receipts_read(struct commit *commit, int64_t sequence, struct standing *standing);

/* The state of a placeholder: a key that a follower has named. No caller ever sees one. */
enum { STATE_AWAITED = STATE_COUNT };
#define NOT_AWAITED "r.state <> 6"
_Static_assert(STATE_AWAITED == 6, "the number is stored");

/*
 * Indexes know a receipt by its `stage`. That is its state, except that a sent receipt stays among
 * the queued, so that a claim changes no index. The sent are found through the drives in service.
 * The outer join keeps a planner from walking the receipts. A bare condition on `r` would make it
 * an inner one, so each goes in a coalesce or a CASE.
 */
#define FROM_SENT                                                                                  \
    " FROM drives d LEFT JOIN receipts r ON r.sequence = d.attempt_receipt"                        \
    " WHERE d.slot > '' AND coalesce(r.state, 0) = 1"
_Static_assert(STATE_SENT == 1, "the number is stored");

/* A whole record; a WHERE clause on `r` follows. The fingerprint comes after the record. */
#define SELECT_RECORD                                                                              \
    "SELECT " STANDING_COLUMNS                                                                     \
    ", r.id, r.external_id, r.after_external_id, r.correlation_id, r.operation,"                   \
    " r.is_correction, r.changed_ms, r.slot, r.error_code,"                                        \
    " r.error_text, " ATTRIBUTE_COLUMNS ", d.serial, d.registration, d.ofd_inn, d.fns_site,"       \
    " b.warnings, b.callback_url, r.repairs, r.fingerprint FROM receipts r"                        \
    " LEFT JOIN drives d ON d.id = r.drive LEFT JOIN bodies b ON b.receipt = r.sequence"

#define SELECT_RECORD_BY_ID SELECT_RECORD " WHERE r.id = $1 AND " NOT_AWAITED

void receipts_take_record(struct db_row *row, struct receipt_record *record);

struct change {
    enum life_input input;
    int64_t attempts_max;
    int64_t now_ms;
    const char *slot;
    int64_t drive;
    const struct fault *fault;           /* may be NULL */
    const struct attributes *attributes; /* if it becomes done */
};

/*
 * Applies the input, and writes the new state with its event, its place in the queue and the
 * pool's counts. False, writing nothing, if the input makes no sense in the receipt's state.
 */
MUST_USE bool receipts_change(struct commit *commit, struct standing *standing,
                              const struct change *change);

/* Likewise for a receipt that is read here, by an input that must make sense. */
void receipts_apply(struct commit *commit, int64_t sequence, const struct change *change);

/* Likewise for the first state of a new row, but its caller finds it a place to wait. */
void receipts_begin(struct commit *commit, const struct standing *standing, int64_t now_ms);
