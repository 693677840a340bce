/* Keeps a review open while a source has been without its broker for `outage_ms`. */
#pragma once

#include "api/router.h"
#include "brokers/consumer.h"

/* Borrows its arguments. */
struct source_watch *source_watch_new(const struct services *services, const char *source,
                                      const struct consumer *consumer);

/* Waits for the store, if it has a job there. */
void source_watch_free(struct source_watch *watch);
