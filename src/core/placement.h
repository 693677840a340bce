/*
 * Which node works which slot. A slot stays where it is, unless its node is gone or has clearly
 * more than another that could take it. One that must move is only recalled: its holder lets go
 * when it has finished the receipt at hand, and the next placement gives it away.
 */
#pragma once

#include "base/check.h"

/* A live node that is configured for the slot, and is not leaving. */
struct bidder {
    size_t node;      /* its index */
    int64_t failures; /* 0, or the higher the later it has failed to reach the slot */
};

enum { NO_NODE = -1 };

struct placement {
    const struct bidder *bidders;
    size_t bidder_count;
    int64_t holder; /* the index of a live node, or NO_NODE */
    bool is_recalled;
};

/* Gives each slot that has no holder one, if it has a bidder, and recalls those that should move.
 */
void placement_make(struct placement *places, size_t count, size_t node_count);
