/* The gateway: runs the slots that this node holds against the store and their devices. */
#pragma once

#include "gateway/fleet.h"
#include "store/enrol.h"

/* `lease_ms` is 0 for a node that has the store to itself. */
struct gateway *gateway_new(struct loop *loop, struct store *store, int64_t lease_ms);

/* It must have been halted, and the store drained since. */
void gateway_free(struct gateway *gateway);

/*
 * Records the fleet in the store, with the enrolment's pools, node and settings, and puts it in
 * force, or changes nothing. A slot that is dropped or changed first settles its open attempt. It
 * keeps none of its arguments.
 */
MUST_USE bool gateway_configure(struct gateway *gateway, const struct fleet *fleet,
                                const struct enrolment *enrolment, struct error *error);

void gateway_notice(struct gateway *gateway, const struct notice *notice);

void gateway_expose(const struct gateway *gateway, struct exposition *out);

/*
 * Stops claiming. Halts and calls back once no attempt is open, or once the longest of the
 * devices' timeouts has passed. Each slot goes to another node as soon as it has stopped, and an
 * attempt left open is settled by its next holder.
 */
void gateway_stop(struct gateway *gateway, loop_callback *callback, void *context);

/* From now on nothing is sent and nothing is given to the store. */
void gateway_halt(struct gateway *gateway);
