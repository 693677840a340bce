/*
 * Repairs. A surplus document gets a review with its reversal prepared. Approved, the reversal
 * becomes a receipt like any other, whose id is derived from that document alone: so it is formed
 * exactly once, even if a restore makes the approval happen twice.
 */
#pragma once

#include "core/review.h"
#include "store/commit.h"

/* `surplus` is a document of `drive` for a receipt that has another, or should have none. */
void repairs_open(struct commit *commit, int64_t receipt, int64_t drive,
                  const struct stray *surplus, int64_t now_ms);

/* NULL, or why it is refused. */
const char *repairs_approve(struct commit *commit, const struct review *review, int64_t now_ms);

/* Closes the repairs whose reversals are done. True if others are under way. */
bool repairs_watch(struct commit *commit, int64_t now_ms);
