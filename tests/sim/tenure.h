/*
 * Which node may work which slot. It is learnt from the store and timed by the world's clock, never
 * by what a node believes. With one node, nothing here has anything to check.
 */
#pragma once

#include "base/text.h"
#include "store/commit.h"

/*
 * After each write of the node, whose jobs had all been given by `began_ms`. True if the roster has
 * changed.
 */
bool tenure_follow(int node, int64_t began_ms, const struct commit *commits);

/* The node has written to the slot's device. */
void tenure_note_send(int node, int slot);

/* Whether every node runs and is live, and each slot is held by one that has it. */
bool tenure_is_settled(struct error *why_not);
