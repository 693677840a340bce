/*
 * The log: one line an entry on standard error, from any thread. Control characters are escaped,
 * so that text from outside cannot forge a line. Tokens and buyers' contacts never go here.
 */
#pragma once

#include "base/check.h"

PRINTF_LIKE(1) void log_info(const char *format, ...);
PRINTF_LIKE(1) void log_warning(const char *format, ...);
PRINTF_LIKE(1) void log_error(const char *format, ...);
