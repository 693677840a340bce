/*
 * What a commit tells the other nodes: its notices and its pools' records, as lines of text.
 *
 * Both structures travel as their bytes, with only their texts apart, so that a new kind or a new
 * number needs nothing here. A node of another version therefore cannot read them, and says so.
 */
#pragma once

#include "store/commit.h"

/* The first thing in a write. It asks for the commit's number. */
void news_begin(struct commit *commit, struct db_result *number);

/* The last thing in it, after a sync. It fails the write if a newer kvit has migrated the store. */
void news_send(struct commit *commit, const struct db_result *number);

/*
 * Sets the number, and adds the pools and the notices. False if it cannot be read to its end, and
 * then only `has_vital_notices` is sure: every version writes that first.
 */
MUST_USE bool news_read(struct commit *commit, const char *message);
