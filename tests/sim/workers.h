/*
 * store/worker.h without threads. A worker takes the jobs that wait, lets simulated time pass,
 * commits them in one step, and has them delivered in a later one. The writer of a cluster's node
 * attends to its peers, as the real one does.
 */
#pragma once

/* For store_drain, which blocks: commits now whatever waits on this node. */
void workers_hurry(void);
