/* Each pool's counts of receipts, kept in step with them and written once a commit. */
#pragma once

#include "store/commit.h"

/* The pool's counts in this commit, to add to. Asking also has its record sent to the loop. */
int64_t *pools_touch(struct commit *commit, const char *name);

/* After a change to which drives the pool has. */
void pools_learn_formats(struct commit *commit, const char *name);

void pools_write(struct commit *commit);
