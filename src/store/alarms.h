/* A review whose cause only a node can see, such as a broker that it cannot reach. */
#pragma once

#include "core/reason.h"
#include "store/store.h"

/* Opens the review of this kind and subject unless it is open, or closes it. */
struct alarm_job {
    struct job job;
    enum reason kind;
    const char *subject;
    const char *detail; /* NULL to close it */
};

void store_set_alarm(struct store *store, struct alarm_job *job);
