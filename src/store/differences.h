/*
 * What reconciliation has found. A drive has at most one open review of its differences, and one
 * that has been shown is not raised again unless an operator has had it rechecked.
 */
#pragma once

#include "core/reconciliation.h"
#include "core/review.h"
#include "store/commit.h"

/* From a number, a sign, a receipt, a total and an operation. */
struct check differences_take_check(struct db_row *row);

/* Puts those that nothing on record explains under review, and returns how many. */
size_t differences_add(struct commit *commit, int64_t drive, const struct difference *differences,
                       size_t count, int64_t now_ms);

/* Gives a review the first of its differences. */
void differences_read(struct commit *commit, struct review *review);

/* Has the drive read anew, as if they had never been shown. NULL, or why it is refused. */
const char *differences_recheck(struct commit *commit, const struct review *review);
