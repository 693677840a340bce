/* Each pool's counts of receipts, kept in step with them and written once a commit. */
#pragma once

#include "store/commit.h"

#define POOL_COUNT_COLUMNS                                                                         \
    "queued, sent, review, done, failed, cancelled, queued_kopecks, sent_kopecks, review_kopecks"

void pools_take_counts(struct db_row *row, struct pool_record *pool);

/* Has the pool's record sent to the loop. It must follow any other change to the pool's row. */
void pools_touch(struct commit *commit, const char *name);

/* A receipt enters the state, with a `step` of 1, or leaves it, with -1. */
void pools_count(struct commit *commit, const char *name, enum state state, int step,
                 int64_t total_kopecks);

/* Once it is synced, the result's first integer is 1 if the pool is held after a restore. */
void pools_ask_held(struct commit *commit, struct db_result *held, const char *name);

/* After a change to which drives the pool has. */
void pools_learn_formats(struct commit *commit, const char *name);

void pools_write(struct commit *commit);
