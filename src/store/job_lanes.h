/*
 * The jobs that wait for a worker, and the order in which it takes them.
 *
 * A drive waits for each of its slot's commits, so every write but intake goes first. The rest wait
 * in one lane for each account, and the lanes take turns by weight: an account that sends batches
 * of a thousand gets as many receipts through as one that sends them singly, and no more.
 */
#pragma once

#include "base/map.h"
#include "store/commit.h"

/*
 * In one commit. When a whole fleet starts at once, no commit keeps the other nodes waiting long,
 * and this node's own beat does not wait behind them all.
 */
enum { SLOT_JOBS_MAX = 1024 };

struct line {
    struct job *first, **end;
};

/* Zeroed, it is empty and ready. Once empty again it holds no memory. */
struct job_lanes {
    struct line urgent, of_slots;
    struct map by_account;
    struct lane *first, *last; /* those with jobs, in the order of their turns */
};

void job_lanes_add(struct job_lanes *lanes, struct job *job);
bool job_lanes_are_empty(const struct job_lanes *lanes);

/* Lists the jobs that go first, and others until they weigh `room`. Each weighs at least 1. */
struct job *job_lanes_take(struct job_lanes *lanes, int64_t room);
