/*
 * Copies a whole store into an empty database, from one snapshot and in bounded memory.
 *
 * At least one side is a SQLite file, and its catalogue says which tables and columns there are, so
 * a table that a migration adds is copied without a word here. A server is written in one
 * transaction, and stays empty unless copy_commit succeeds. A file is written in many, and must
 * not get the name of a store before that.
 */
#pragma once

#include "store/db.h"

/* The table that seals a backup. It is no part of the store, and is never copied. */
#define COPY_SEAL_TABLE "seal"

/* Of a set of rows, in whatever order and from whichever back end they are read. */
struct checksum {
    int64_t rows;
    uint64_t sums[2];
};

/* A location for people, without its password. */
struct location_text {
    char text[256];
};

struct location_text copy_describe(const char *location);

/* Told now and then how many rows a step has passed. It stops the step by returning false. */
struct copy_watcher {
    bool (*tell)(void *context, const char *step, int64_t rows, struct error *error);
    void *context;
};

/*
 * Connects to both locations, and begins a transaction on each. `to` may be NULL. A source that is
 * `taken` is kept from other processes, and may be written to. NULL on failure.
 */
struct copy *copy_open(const char *from, bool is_taken, const char *to, struct copy_watcher watcher,
                       struct error *error);

/* Closes them. What has not been committed is rolled back. */
void copy_free(struct copy *copy);

/* For what the caller has to add to the two transactions. */
struct db *copy_source(const struct copy *copy);
struct db *copy_target(const struct copy *copy);

/* Makes the source's tables in the target and fills them. With no target, it only reads them. */
MUST_USE bool copy_run(struct copy *copy, struct error *error);

/* Reads the target back, and compares each table's count and checksum with the source's. */
MUST_USE bool copy_verify(struct copy *copy, struct error *error);

/*
 * Makes the target an installation of its own. If it `went_back`, it may have forgotten what the
 * source did next, and a server that starts on it holds its pools.
 */
MUST_USE bool copy_detach(struct copy *copy, bool went_back, struct error *error);

/* Of all the tables, as they were read or as copy_detach left them. */
struct checksum copy_checksum(const struct copy *copy);

/* Afterwards a file is on disk and whole by itself, with no log beside it. */
MUST_USE bool copy_commit(struct copy *copy, struct error *error);
