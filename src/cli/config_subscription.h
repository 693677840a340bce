/* The `subscription` sections of the configuration. */
#pragma once

#include "api/directory.h"
#include "cli/config_broker.h"
#include "delivery/subscription.h"

/* For the section_kind. */
#define SUBSCRIPTION_KEYS                                                                          \
    "type", BROKER_KEYS, "exchange", "topic", "secret", "secret_file", "old_secret", "pools",      \
        "account", "types", "start", "batch", "linger_ms", "concurrency", "attempts_max",          \
        "retry_ms", "retry_max_ms", "outage_ms"

enum { SUBSCRIPTIONS_MAX = 1000 };

/*
 * Reads every section of that kind, and the top level's allow_callbacks_to. The callbacks' own
 * subscription comes first, whether or not it has a section.
 */
const struct subscription *config_read_subscriptions(const struct config_file *file,
                                                     const struct section_kind *kind,
                                                     const struct directory *directory,
                                                     const char *node, size_t *count);
