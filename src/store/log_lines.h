/*
 * Receipts' changes of state, for the log. A line is written only once its commit is on disk.
 *
 * The ordinary way from `queued` to `done` is logged at the debug level. Above that level it costs
 * a receipt nothing: no ids are read for a line that is not wanted.
 */
#pragma once

#include "store/receipts.h"

/* The receipt has just entered the state of `standing`. */
void log_lines_note(struct commit *commit, const struct standing *standing,
                    const struct change *change);

/* After the last note, and before the last sync. */
void log_lines_ask(struct commit *commit);

/* After the commit has succeeded, and before the next begins. */
void log_lines_write(const struct commit *commit);
