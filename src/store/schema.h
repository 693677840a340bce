/* The tables, and the migrations that bring an older store up to them. */
#pragma once

#include "store/db.h"

enum { SALT_SIZE = 32 };

/*
 * Creates or migrates the store in one transaction, and reads the installation's salt. A store
 * written by a newer program is refused untouched.
 */
MUST_USE bool schema_prepare(struct db *db, uint8_t salt[SALT_SIZE], struct error *error);
