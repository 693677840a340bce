/*
 * The roster: which slots there are, and which node holds each.
 *
 * Every node offers the slots of its configuration. A slot exists while some node offers it, live
 * or not, and is held by at most one live node under an epoch that no earlier grant has had. Each
 * of the slot's writes names that epoch, so a former holder can change nothing.
 */
#pragma once

#include "store/commit.h"
#include "store/nodes.h"

/* In place of what the node offered before. */
void roster_offer(struct commit *commit, const struct enrolment *enrolment);

/* Only those that are still held under these epochs. */
void roster_release(struct commit *commit, const struct grant *grants, size_t count);

/*
 * Brings the slots into line with the nodes and their offers, and tells every node. `stamp` is a
 * number never used before: it is the epoch of the new grants, and names this roster.
 */
void roster_arrange(struct commit *commit, int64_t stamp, int64_t now_ms);

/* The slot has come back to work. If its holder had failed to reach it, the fault was nobody's. */
void roster_forgive(struct commit *commit, const char *slot);
