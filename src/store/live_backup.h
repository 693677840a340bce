/*
 * A backup that a running server makes of its own store, and keeps until it has been fetched.
 *
 * It is made on a thread and a connection of its own, so no job of the store waits for it. It is
 * written beside a SQLite store, and for a server in $TMPDIR or else /var/tmp. It gives up rather
 * than fill that disk. Once it is ready it has no name, so nothing of it outlives the process.
 */
#pragma once

#include "base/text.h"

struct live_backup_status {
    enum live_backup_state { LIVE_BACKUP_COPYING, LIVE_BACKUP_READY, LIVE_BACKUP_FAILED } state;
    int64_t rows;       /* copied so far */
    int64_t size;       /* in bytes, once it is ready */
    struct error error; /* if it has failed */
};

struct live_backup *live_backup_start(const char *location, int64_t now_ms);
struct live_backup_status live_backup_status(struct live_backup *live);

/* Appends up to `size` bytes of one that is ready. */
MUST_USE bool live_backup_read(const struct live_backup *live, int64_t offset, size_t size,
                               struct buffer *out, struct error *error);

/* Has one that is still copying fail soon. */
void live_backup_cancel(struct live_backup *live);

/*
 * One that is still copying may be freed only as the process ends. If its database has gone silent
 * it is left behind after a few seconds.
 */
void live_backup_free(struct live_backup *live);
