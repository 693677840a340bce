/*
 * Polling: reads from the tables what the other nodes' news would have told, and gives it as
 * notices. A listener must therefore bear being told a thing twice.
 */
#pragma once

#include "store/commit.h"

struct survey_job {
    struct job job;
    bool has_missed_news; /* surely, so that every slot may have been left waiting */
    int64_t after;        /* the last event that a survey has covered */
    int64_t seen_roster;
    int64_t last_event, roster; /* results */
};

void survey_take(struct commit *commit, struct job *base);

/* Once that has succeeded. */
void survey_go_on(struct survey_job *job);
