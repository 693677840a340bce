/* What the commands that work on the store itself have in common: finding it, and the time. */
#pragma once

#include "base/arena.h"
#include "cli/usage.h"

struct offline {
    const char *config, *store; /* as given */
    struct flag flags[3];
    struct arena arena;
};

/* Fills in the flags, which point into it. */
void offline_init(struct offline *offline);

/* The store's location, from --store or else from the configuration. NULL, having said why. */
const char *offline_store(struct offline *offline, const char *command);

int64_t offline_now_ms(void);
void offline_clear(struct offline *offline);
