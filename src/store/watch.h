/*
 * The watch: what no single change brings about, and only the passing of time shows. It opens a
 * review for each such cause, closes it when the cause has gone, and marks reviews overdue.
 */
#pragma once

#include "store/store.h"

struct watch_job {
    struct job job;
    struct policy policy;

    bool is_eager; /* something is under way that the next watch should see soon */
    size_t newly_overdue;
};

void store_watch(struct store *store, struct watch_job *job);
