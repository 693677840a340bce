/* A long command's line of progress, shown only on a terminal, and its end by a signal. */
#pragma once

#include "base/text.h"

/* From now on SIGINT and SIGTERM fail the next progress_tell, so that the command can clean up. */
void progress_begin(void);

/* Replaces the line. */
PRINTF_LIKE(1) void progress_show(const char *format, ...);

/* Likewise, after progress_begin. False if the command is to stop. */
MUST_USE PRINTF_LIKE(2) bool progress_tell(struct error *error, const char *format, ...);

/* For a copy_watcher. */
bool progress_tell_rows(void *unused, const char *step, int64_t rows, struct error *error);

/* Takes the line away, before anything else is printed. */
void progress_clear(void);
