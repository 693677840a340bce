/* Reads what the store's tables say of receipts and drives. It borrows a writer between commits. */
#pragma once

#include "store/db.h"

/*
 * Tells the checker of each new event, and returns how many were changes of receipts.
 * `has_committed` if the writer has just reported success, and `reads_fleet` if slots or drives may
 * have changed without an event.
 */
size_t history_follow(struct db *db, bool has_committed, bool reads_fleet);

/* The last event that has been told. A restore takes it back. */
int64_t history_place(void);
void history_go_back(int64_t place);

/* The receipts' rows and the pools' counts must be what the events have told. */
void history_compare(struct db *db);
