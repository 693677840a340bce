/*
 * SQLite writes each page of its log with two calls, neither of them aligned, and that costs the
 * kernel four times as much as the same bytes in one piece. This layer over SQLite's own file
 * access gathers the writes to a log.
 *
 * Whatever else is done to the log first writes what has been gathered. That asks two things of a
 * connection that writes:
 *
 * - It flushes the log at every commit, since others learn of a commit right after that.
 * - It rolls the whole transaction back after any error. A write that fails may hold the pages of
 *   earlier statements, which SQLite takes for written, and may be reported by a read.
 */
#pragma once

/* The name of the VFS, for sqlite3_open_v2. */
const char *sqlite_log_vfs(void);
