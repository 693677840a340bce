/* The only code here that reads the store's tables. It borrows the writer between its commits. */
#pragma once

#include "store/db.h"

/* Tells the checker of each new event. `has_committed` if the writer has just reported success. */
void history_follow(struct db *db, bool has_committed);

/* The receipts' rows and the pools' counts must be what the events have told. */
void history_compare(struct db *db);
