/* A thread that owns one connection, and turns the jobs given to it into commits. */
#pragma once

#include "store/peers.h"

/*
 * Takes over `db`. It adds 1 to the eventfd `commits_ready` when there are some to collect. A
 * worker that `groups` puts all the jobs that are waiting in one commit; another runs them one by
 * one. The writer of a shared store also takes over `peers`; for any other it is NULL.
 */
struct worker *worker_new(struct db *db, int commits_ready, bool groups, struct peers *peers);

/* Every job must have been collected. */
void worker_free(struct worker *worker);

/*
 * The job starts at the next worker_collect, which `commits_ready` is made to ask for. So the jobs
 * of one turn of the loop share a commit, where the first would have had one to itself.
 */
void worker_give(struct worker *worker, struct job *job);

/* The finished commits, oldest first, which the caller now owns. */
struct commit *worker_collect(struct worker *worker);
