/*
 * Finds: documents in drives' archives that no open attempt accounts for. Most are of a time that
 * a restored store has forgotten.
 *
 * A find with a marker is its receipt's document, whenever that receipt is known or comes. If the
 * receipt has already ended, the document is surplus and gets a repair. A find without a sure
 * marker is a suspect: no receipt of its INN, operation and total is sent, cancelled or rejected
 * until an operator has said whether that is the one.
 */
#pragma once

#include "core/review.h"
#include "store/store.h"

/* Lists those that no receipt has claimed and no operator has dismissed, in the order found. */
struct finds_query {
    struct job job;
    struct page page;
    const char *inn; /* or NULL for all */

    const struct stray *strays;
    size_t count;
};

void store_list_finds(struct store *store, struct finds_query *query);

/* Within the store. */

struct commit;
struct db_result;
struct standing;

/*
 * Conditions on `finds f` and `receipts r`. A find's state is 0 while it is unclaimed, 1 once an
 * operator has dismissed it, and 2 once a receipt has it.
 */
#define FIND_MARKS "f.state < 2 AND f.marker = substr(r.id, 1, 8)"
#define FIND_AGREES                                                                                \
    "f.is_suspect = 1 AND f.document_total_kopecks IN (r.total_kopecks, -1)"                       \
    " AND f.document_operation IN (r.operation, 0)"                                                \
    " AND f.inn = (SELECT inn FROM pools WHERE name = r.pool)"
#define FIND_RESEMBLES "f.state = 0 AND f.id > r.cleared_find AND " FIND_AGREES
#define ANY_FINDS "EXISTS (SELECT 1 FROM finds WHERE state < 2)"

/* A column: 1 if `r` may have been formed. It costs little while there are no finds. */
#define FINDS_MAY_HOLD                                                                             \
    "CASE WHEN NOT " ANY_FINDS " THEN 0 WHEN EXISTS (SELECT 1 FROM finds f WHERE " FIND_MARKS ")"  \
    " OR EXISTS (SELECT 1 FROM finds f WHERE " FIND_RESEMBLES ") THEN 1 ELSE 0 END"

/* A stray that is a candidate becomes a suspect. A document that is told twice is kept once. */
void finds_add(struct commit *commit, int64_t drive, const struct stray *stray, int64_t now_ms);

/* Once it is synced, the result has a row unless there are no finds that could matter. */
void finds_ask_any(struct commit *commit, struct db_result *any);

/* Runs, without a sync, a query for the receipts from `first` on that have finds of their own. */
void finds_list_formed(struct commit *commit, struct db_result *receipts, int64_t first);

/* Gives each of those receipts its finds. */
void finds_adopt(struct commit *commit, const struct db_result *receipts, int64_t now_ms);

/* For a claimed receipt of which FINDS_MAY_HOLD: makes it done, or sends it to review. */
void finds_divert(struct commit *commit, struct standing *standing, int64_t now_ms);

enum finds_view {
    FINDS_NOTHING, /* they have no bearing on it */
    FINDS_FORMED,  /* it is done if it is known, and will be when it comes */
    FINDS_UNSURE,  /* a suspect may be its document, or not every drive has been read */
};

/* Before a receipt, known or not, is ended without a document. */
enum finds_view finds_look(struct commit *commit, const char *pool, struct uuid id, int64_t now_ms);

/* An operator's decisions. False if the document is no suspect of that review's receipt. */
MUST_USE bool finds_confirm(struct commit *commit, const struct review *review, const char *serial,
                            uint32_t number, int64_t now_ms);
void finds_disown(struct commit *commit, const struct review *review, int64_t now_ms);
void finds_dismiss(struct commit *commit, const struct review *review);

/* Serves receipts that were in doubt, and keeps a review open for each INN with unclaimed finds. */
void finds_watch(struct commit *commit, int64_t now_ms);
