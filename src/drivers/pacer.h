/*
 * When to ask a device whether a job has finished. A late poll leaves the drive idle, and an early
 * one is wasted, so the polls are spread over the range in which recent jobs have finished.
 *
 * Times count from the moment the device accepted the job. Nothing here reads a clock.
 */
#pragma once

#include "base/check.h"

/* A zeroed pacer expects an instant device: it polls at once, then ever more rarely. */
struct pacer {
    int64_t mean_us, deviation_us;
    int64_t weight;     /* how many jobs the two stand for */
    int64_t outlier_us; /* how long the last job took, if that was far above the range; else 0 */
    int early_count;    /* jobs in a row that had finished before the range began */
    int64_t thrift;     /* how much rarer the polls are, since they have been going out late */
    bool is_guess;      /* no job has been timed yet */
};

/* Expects a typical drive, but looks for a faster one too. */
struct pacer pacer_new(void);

/* The time of the next poll, given that of the last, or -1 before the first. 0 means at once. */
int64_t pacer_next_ms(const struct pacer *pacer, int64_t polled_ms);

/*
 * A poll went out so long after its time. When the processor cannot keep up, every device waits
 * behind the polls of all the others, and fewer polls get each result sooner.
 */
void pacer_note_lateness(struct pacer *pacer, int64_t late_ms);

/* A job was unfinished at `pending_ms` (-1 if no poll found it so), and finished at `done_ms`. */
void pacer_learn(struct pacer *pacer, int64_t pending_ms, int64_t done_ms);
