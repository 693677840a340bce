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

/* What must yet be read before the pool's past is known, in words. NULL if nothing. */
const char *recovery_obstacles(struct commit *commit, const char *pool);

/* NULL, or why it is refused. */
const char *recovery_release(struct commit *commit, const char *pool);

/* Keeps a review open for each held pool. */
void recovery_watch(struct commit *commit, int64_t now_ms);
