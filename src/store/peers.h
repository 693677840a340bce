/*
 * What the writer of a shared store does between commits: it keeps its connection up, checks which
 * history it has come back to, and learns what the other nodes have done.
 *
 * It listens on the connection that it writes through, and only between its own commits. So the
 * news of a later commit never overtakes this node's own, and nobody begins to wait for something
 * that has already been announced.
 */
#pragma once

#include "store/commit.h"

/* Borrows `db`. NULL on failure. `channel` is the installation's own name for its messages. */
struct peers *peers_new(struct db *db, const struct store_options *options, const char *channel,
                        struct error *error);
void peers_free(struct peers *peers);

/*
 * Call it before each commit, when the connection's descriptor is readable, and within
 * peers_pause_ms. Returns a list of commits without jobs, to be delivered, or NULL.
 */
struct commit *peers_attend(struct peers *peers);
int peers_pause_ms(const struct peers *peers);

/* Call it with each list of commits that this node has made. */
void peers_note(struct peers *peers, const struct commit *commits);

/* Whether the connection is known to be down. This alone may be asked on any thread. */
bool peers_are_cut_off(const struct peers *peers);
