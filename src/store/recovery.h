/*
 * A store that has gone back in time has forgotten keys and attempts. So every pool is held and
 * every drive counts as unread. Slots then read their drives into finds (see finds.h), and once
 * all the drives of an INN are read or written off, an operator may release its pools.
 */
#pragma once

#include "store/commit.h"

/* Starts a new incarnation, and makes stale every ledger that any process has seen. */
void recovery_declare(struct commit *commit, int64_t now_ms);

/* Does so if the store is a backup that is served for the first time. True if any pool is held. */
bool recovery_declare_if_copy(struct commit *commit, int64_t now_ms);

/* Has the slots of one pool, or with NULL of all, look at the store again. */
void recovery_tell_slots(struct commit *commit, const char *pool);

/*
 * A slot has found another drive in place of its unread one. That drive is likely to have formed
 * receipts in the lost time, so a held pool now waits for it too, wherever it goes next.
 */
void recovery_await_drive(struct commit *commit, const char *pool, const char *slot,
                          const struct drive_status *status, int64_t now_ms);

/* What must yet be read before the pool's past is known, in words. NULL if nothing. */
const char *recovery_obstacles(struct commit *commit, const char *pool);

/* NULL, or why it is refused. */
const char *recovery_release(struct commit *commit, const char *pool);

/* Keeps a review open for each held pool. */
void recovery_watch(struct commit *commit, int64_t now_ms);
