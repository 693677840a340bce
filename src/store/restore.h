/* Putting a file in the place of a store, while no server uses either. */
#pragma once

#include "store/backup.h"

struct restoration {
    const char *path;     /* of the SQLite file */
    const char *location; /* of the store */
    int64_t now_ms;
    struct copy_watcher watcher;

    struct backup_facts facts;
    struct buffer set_aside; /* where the file that was replaced is now, if there was one */
};

/*
 * Verifies the file and makes the store of it, as one that went back in time. A server's database
 * must be empty. On failure the store is as it was.
 */
MUST_USE bool restore_backup(struct restoration *restoration, struct error *error);

/*
 * Moves the file's store into an empty database on a server, as it is. The file then refuses to be
 * served or moved again, since two live copies would each form a receipt.
 */
MUST_USE bool restore_move(struct restoration *restoration, struct error *error);
