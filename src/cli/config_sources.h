/* The `source` sections. */
#pragma once

#include "cli/config_broker.h"
#include "intake/source.h"

#define SOURCE_KEYS "type", "account", "queue", "topic", "group", "table", "poll_ms", BROKER_KEYS

/* Adds to an array of struct source_settings. `accounts` is an array of all the file's. */
void config_add_source(struct buffer *sources, const struct section *section,
                       const struct buffer *accounts);
