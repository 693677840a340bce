/* The slots' part of `kvit check --probe`. It reads each register, and changes nothing in any. */
#pragma once

#include "cli/config.h"

/* Prints what it finds, and returns the exit status. */
int check_slots(const struct config *config);
