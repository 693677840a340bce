/* The only code here that reads the store's tables. It borrows the writer between its commits. */
#pragma once

#include "store/db.h"

/*
 * Tells the checker of each new event, and returns how many were changes of receipts.
 * `has_committed` if the writer has just reported success.
 */
size_t history_follow(struct db *db, bool has_committed);

/* The receipts' rows and the pools' counts must be what the events have told. */
void history_compare(struct db *db);
