/*
 * Renaming and retiring pools, while no server uses the store.
 *
 * A receipt's id is derived from its pool's first name, which stays the pool's key name for ever.
 * Every name that a pool has had stays its own too: a shop that still sent to one of them would
 * otherwise reach another pool, where its repeats would be new receipts.
 */
#pragma once

#include "base/map.h"
#include "store/db.h"

struct pool_change {
    const char *location; /* of the store */
    const char *name, *new_name;
    int64_t now_ms;
};

/* On failure these change nothing. */
MUST_USE bool pool_names_rename(const struct pool_change *change, struct error *error);

/* Lets a configuration drop a pool that has no open work. It keeps its receipts, and may return. */
MUST_USE bool pool_names_retire(const struct pool_change *change, struct error *error);

/* Within the store. */

/* Between transactions: maps each renamed pool's name to its key name, both kept in `arena`. */
MUST_USE bool pool_names_read_keys(struct db *db, struct arena *arena, struct map *keys,
                                   struct error *error);
