/*
 * The driver for Shtrih-M registers and their relatives, over TCP. One address is one register.
 *
 * The protocol has no job ids: a receipt is opened, filled and closed by separate commands, and
 * only the archive can tell whether a close that got no answer was run. docs/devices.md gives what
 * the fence assumes.
 */
#pragma once

#include "drivers/driver.h"

extern const struct driver shtrih_driver;
