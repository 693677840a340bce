/*
 * The disk: a SQLite VFS in memory, with a page cache in front of what is really stored.
 *
 * A write or a flush may fail, and the process may die at either. After a failed flush Linux
 * marks the pages clean, so they can be read but may never be stored; so it is here.
 */
#pragma once

#include "base/check.h"

/* Makes it SQLite's default. */
void disk_begin(void);

/* The process has died, and its locks and shared memory with it. The cache lives on. */
void disk_lose_process(void);

/* Each sector written since its file's last flush is kept, lost or garbled. */
void disk_lose_power(void);

/* Whether the write-ahead log has no write that waits for a flush. */
bool disk_is_flushed(void);

/* fdatasync and POSIX_FADV_DONTNEED on the log. The second does nothing while a write waits. */
bool disk_flush_log(void);
void disk_uncache_log(void);

/* The one backup is written to this path, between these two calls. Nothing fails meanwhile. */
#define DISK_BACKUP "/simulated/backup"
void disk_begin_backup(void);
void disk_end_backup(void);

/* Puts the backup in the store's place. No process may be using either. */
void disk_restore(void);
