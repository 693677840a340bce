/*
 * Running totals of the receipts that are done.
 *
 * A receipt's own commit does nothing for them. They are folded in batches from the log of events,
 * up to `installation.folded_through`, and a report adds the events beyond. So no event past that
 * mark may be pruned, nor the body of its receipt.
 *
 * A row of `totals` holds the packed lines of one pool and one day or month: of all its drives
 * together, or of one shelf of them. With a row for each line, a fold on a large fleet would write
 * several for each receipt.
 */
#pragma once

#include "core/abacus.h"
#include "store/store.h"

/*
 * What a row holds; the numbers are stored. Rows by drive are the bulk of the table, so each split
 * has its own, and a report reads no other.
 */
enum grain {
    GRAIN_POOL = 0,
    GRAIN_DRIVES = 2,
    GRAIN_DRIVES_BY_PAYMENT = 4,
    GRAIN_DRIVES_BY_VAT = 6,
    GRAIN_MONTHLY = 1, /* added to one of those, which are by day */
    GRAIN_END = 8
};

static inline int totals_drive_grain(enum share split)
{
    if (split == SHARE_WHOLE)
        return GRAIN_DRIVES;
    return split == SHARE_PAYMENT ? GRAIN_DRIVES_BY_PAYMENT : GRAIN_DRIVES_BY_VAT;
}

enum { TOTALS_LAST_DAY = 2932896 }; /* of the year 9999 */

/*
 * A fold has two steps, so that the writer only stores what the reader has worked out. The second
 * does nothing if another node has folded since the first.
 */
struct fold_job {
    struct job job;
    int64_t from, through, incarnation; /* events; there is nothing to store if they are equal */
    bool is_behind;                     /* more events are waiting */
    bool is_damaged;                    /* some row cannot be read, so nothing may be stored */

    struct buffer rows;
    struct arena arena;
};

void store_prepare_fold(struct store *store, struct fold_job *fold);
void store_fold(struct store *store, struct fold_job *fold);
void fold_job_clear(struct fold_job *fold);

/* For the store's own jobs. */

struct commit;

typedef void totals_visitor(void *context, const char *pool, const struct abacus_line *line);

/* Goes through the shares of each receipt that is done and not yet folded. */
void totals_visit_unfolded(struct commit *commit, totals_visitor *visit, void *context);
