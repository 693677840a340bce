/* The Shtrih-M face: a row of registers, each on a TCP port of its own. */
#pragma once

#include "emulator/rack.h"

extern const struct face counter_face;
