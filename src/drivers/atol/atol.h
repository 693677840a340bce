/*
 * The driver for ATOL Web Requests: a service on a PC that holds a queue of JSON jobs for each of
 * its registers.
 */
#pragma once

#include "drivers/driver.h"

extern const struct driver atol_driver;
