/*
 * Whether the server that a node has connected to holds all the commits that were ever made. The
 * store records where it last lived. Found anywhere else, it may have gone back in time.
 */
#pragma once

#include "store/commit.h"
#include "store/db_shared.h"

struct lineage_job {
    struct job job;
    bool is_synchronous; /* the configuration's word that a promotion loses nothing */

    /* What this node has seen so far; zeroed at first. */
    struct db_lineage seen;
    int64_t seen_commits;
    struct digest basis; /* of the ids that it derives */

    /* Results */
    const char *cause; /* why a restore was declared, or NULL */
    struct db_lineage found;
    int64_t commits;
};

/* False for a primary that has been superseded: its own record cannot tell it so. */
MUST_USE bool lineage_may_follow(const struct lineage_job *job, struct db_lineage found,
                                 struct error *error);

/* Records the present server, and declares a restore if need be. Fails if ids would differ. */
void lineage_check(struct commit *commit, struct lineage_job *job);

/* Once that has committed. */
void lineage_go_on(struct lineage_job *job);
