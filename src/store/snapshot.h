/*
 * A backup that a running server makes of its own store, and keeps until it has been fetched.
 *
 * It is made on a thread and a connection of its own, so no job of the store waits for it. It is
 * written beside a SQLite store, and for a server in $TMPDIR or else /var/tmp. It gives up rather
 * than fill that disk. Once it is ready it has no name, so nothing of it outlives the process.
 */
#pragma once

#include "base/text.h"

struct snapshot_status {
    enum snapshot_state { SNAPSHOT_COPYING, SNAPSHOT_READY, SNAPSHOT_FAILED } state;
    int64_t rows;       /* copied so far */
    int64_t size;       /* in bytes, once it is ready */
    struct error error; /* if it has failed */
};

struct snapshot *snapshot_start(const char *location, int64_t now_ms);
struct snapshot_status snapshot_status(struct snapshot *snapshot);

/* Appends up to `size` bytes of one that is ready. */
MUST_USE bool snapshot_read(const struct snapshot *snapshot, int64_t offset, size_t size,
                            struct buffer *out, struct error *error);

/* Has one that is still copying fail soon. */
void snapshot_cancel(struct snapshot *snapshot);

/*
 * One that is still copying may be freed only as the process ends. If its database has gone silent
 * it is left behind after a few seconds.
 */
void snapshot_free(struct snapshot *snapshot);
