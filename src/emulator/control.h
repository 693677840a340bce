/*
 * The control API under /emulator/: faults, mishaps and counters, for any protocol. A request
 * acts on the slot in `?slot=`, or on all. docs/reference/emulator.md lists the requests.
 */
#pragma once

#include "emulator/rack.h"
#include "net/http_server.h"

/* What POST /emulator/NAME does with that body, for one slot, or with 0 for all. */
MUST_USE bool control_act(struct rack *rack, int slot, const char *name, const char *body,
                          struct error *error);

bool control_takes(const struct http_request *request);
void control_answer(struct rack *rack, struct http_request *request);
