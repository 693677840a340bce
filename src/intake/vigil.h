/* Keeps a review open while a source has been without its broker for `outage_ms`. */
#pragma once

#include "api/router.h"
#include "brokers/consumer.h"

/* Borrows its arguments. */
struct vigil *vigil_new(const struct services *services, const char *source,
                        const struct consumer *consumer);

/* Waits for the store, if it has a job there. */
void vigil_free(struct vigil *vigil);
