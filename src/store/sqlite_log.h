/*
 * SQLite writes each page of its log with two calls, neither of them aligned, and that costs the
 * kernel four times as much as the same bytes in one piece. This layer over SQLite's own file
 * access gathers the writes to a log.
 *
 * Whatever else is done to the log first writes what has been gathered. So it is for a connection
 * that flushes the log at every commit: others learn of a commit only after that.
 */
#pragma once

/* The name of the VFS, for sqlite3_open_v2. */
const char *sqlite_log_vfs(void);
