/*
 * Commands that a source brought and the intake refused. Nobody is there to be told, so each is
 * kept with its body, once for each source and text however often it comes.
 */
#pragma once

#include "core/event.h"
#include "store/store.h"

struct rejected_command {
    struct rejection rejection;
    const char *place; /* where it lay in its broker; it may be empty */
    struct bytes body;
    size_t size; /* as it was sent, which may be more than is kept */
};

/* Sets `rejection.review` for those that are new, and 0 for the others. */
struct reject_job {
    struct job job;
    struct rejected_command *commands;
    size_t count;
};

void store_reject(struct store *store, struct reject_job *job);
