/*
 * A backup: a whole store as one SQLite file, sealed with the checksum of its rows.
 *
 * It is marked as having gone back in time, so it starts held even if it is served as it is.
 */
#pragma once

#include "store/copy.h"

struct backup_facts {
    int64_t made_ms; /* Unix time; 0 for a file without a seal */
    int64_t rows, receipts;
};

/*
 * Copies the store at `location`, which may be in use, to `path`, which must not exist. On failure
 * the caller removes what was written.
 */
MUST_USE bool backup_write(const char *location, const char *path, int64_t now_ms,
                           struct copy_watcher watcher, struct error *error);

/*
 * Checks the file's structure, and its rows against its seal. A store's own file has no seal, and a
 * backup that has been served has outlived it: of those only the structure can be checked.
 */
MUST_USE bool backup_verify(const char *path, struct copy_watcher watcher,
                            struct backup_facts *facts, struct error *error);

/* Makes the file's name outlast a loss of power. */
MUST_USE bool backup_sync_folder(const char *path, struct error *error);

/* Removes a SQLite file, and whatever SQLite keeps beside it. */
void backup_remove(const char *path);
