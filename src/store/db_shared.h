/*
 * What only a database server has: a connection that can be lost, a history that can fork, and
 * other nodes to talk to. The functions that take a `db` need one that db_is_shared.
 */
#pragma once

#include "store/db.h"

/* The error never quotes the URL. */
MUST_USE bool db_check_url(const char *url, struct error *error);

/* Appends the location for people: a path as it is, a URL without its password and options. */
void db_describe(struct buffer *out, const char *location);

/*
 * A reader reconnects by itself. A writer's transactions fail at once until it has been
 * reconnected, so that its owner can see first what it has come back to.
 */
bool db_is_connected(struct db *db);
void db_disconnect(struct db *db, const char *why);

/* After a failure it does not try again for a while. The error tells of the last try. */
MUST_USE bool db_reconnect(struct db *db, struct error *error);

/* Which history the connected server holds. A promotion or a recovery starts a new timeline. */
struct db_lineage {
    int64_t system, database, timeline;
};

struct db_lineage db_lineage(const struct db *db);

enum { DB_MESSAGE_BYTES_MAX = 7999 };

/*
 * Messages to the other nodes on a channel. Both of these are part of a transaction, and take
 * effect with its commit. Equal messages of one transaction arrive as one.
 */
void db_listen(struct db *db, const char *channel);
void db_announce(struct db *db, const char *message);

/* Readable when a message may have come or the connection has ended; -1 without one. */
int db_descriptor(const struct db *db);

/* Takes the oldest message that db_is_connected or a transaction has read. NULL for none. */
const char *db_hear(struct db *db, struct arena *arena);

/* Whether the database has any other session under this one's application_name. It syncs. */
bool db_has_company(struct db *db);

/* In a transaction that has inserted rows with their own keys: new keys will follow those. */
void db_resume_keys(struct db *db);

/*
 * Between transactions. Once many rows have passed through a queue, has the server clear them away
 * in the background. By itself it would wait a minute, with each claim stepping over them all.
 */
void db_tidy(struct db *db);
