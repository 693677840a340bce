/* The tables, and the migrations that bring an older store up to them. */
#pragma once

#include "store/db.h"

enum { SALT_SIZE = 32 };

/*
 * Creates or migrates the store in one transaction, and reads the installation's salt. A store
 * written by a newer program is refused untouched.
 */
MUST_USE bool schema_prepare(struct db *db, uint8_t salt[SALT_SIZE], struct error *error);

/* Its steps, inside the caller's transaction. */

int64_t schema_version(struct db *db);
int64_t schema_latest(void);
MUST_USE bool schema_is_known(int64_t version, struct error *error);

/* Brings the store up to a version that is known, and returns the one that it had: 0 if none. */
int64_t schema_migrate(struct db *db, int64_t wanted);

/* False for a file that has been moved to a server. */
MUST_USE bool schema_is_in_place(struct db *db, struct error *error);
