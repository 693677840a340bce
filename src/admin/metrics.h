/*
 * GET /metrics. The node's own series come from memory, and the installation's from one query.
 *
 * Scrapes that overlap share that query, so they cannot pile up in the store. If it fails or takes
 * too long, they are answered with the node's series alone.
 */
#pragma once

#include "api/router.h"
#include "base/exposition.h"

/* Writes the series of the layers that this one cannot see. */
typedef void metrics_writer(void *context, struct exposition *out);

struct metrics *metrics_new(const struct services *services, metrics_writer *write_more,
                            void *context);

/* The store must have been drained. */
void metrics_free(struct metrics *metrics);

void metrics_serve(const struct call *call);
