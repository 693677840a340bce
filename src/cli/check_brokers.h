/* The part of `kvit check --probe` that calls the brokers. */
#pragma once

#include "cli/config.h"

/* Prints a row for each, if there are any, and returns the exit status. */
int check_brokers(const struct config *config);
