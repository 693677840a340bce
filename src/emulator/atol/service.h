/*
 * ATOL Web Requests as a face of the emulator: one HTTP port for all the registers, with the
 * faults of the network in front of it. The control API shares the port, and meets no fault.
 */
#pragma once

#include "emulator/rack.h"

extern const struct face service_face;
