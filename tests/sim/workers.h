/*
 * store/worker.h without threads. A worker takes the jobs that wait, lets simulated time pass,
 * commits them in one step, and has them delivered in a later one.
 */
#pragma once

/* For store_drain, which blocks: commits now whatever waits. */
void workers_hurry(void);
