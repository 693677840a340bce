/* The gateway: runs the slots of this node against the store and their devices. */
#pragma once

#include "gateway/fleet.h"
#include "store/enrol.h"

struct gateway *gateway_new(struct loop *loop, struct store *store);

/* It must have been halted, and the store drained since. */
void gateway_free(struct gateway *gateway);

/*
 * Records the pools and the fleet in the store and puts them in force, or changes nothing. A slot
 * that is dropped or changed first settles its open attempt. It keeps none of its arguments.
 */
MUST_USE bool gateway_configure(struct gateway *gateway, const struct fleet *fleet,
                                const struct enrolled_pool *pools, size_t pool_count,
                                struct error *error);

void gateway_notice(struct gateway *gateway, const struct notice *notice);

/*
 * Stops claiming. Halts and calls back once no attempt is open, or once the longest of the
 * devices' timeouts has passed. An attempt left open is settled after the next start.
 */
void gateway_stop(struct gateway *gateway, loop_callback *callback, void *context);

/* From now on nothing is sent and nothing is given to the store. */
void gateway_halt(struct gateway *gateway);
