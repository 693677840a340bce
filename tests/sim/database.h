/*
 * The database server of a cluster, in the place of store/db_postgres.c.
 *
 * Writes are serial on PostgreSQL, and here a transaction is one step, so all sessions share one
 * SQLite connection. What is simulated is the way to it: connections that are lost, commits of
 * unknown outcome, and messages between the nodes. The server itself and its disk never fail.
 */
#pragma once

#include "net/loop.h"
#include "store/db.h"

/* The server's own connection, which nothing cuts off. */
struct db *database_connection(void);

/* Before its files are changed under it. It starts again when it is next needed. */
void database_stop(void);

/* On the session's loop, whenever db_hear has something new. */
void database_on_message(struct db *db, loop_callback *callback, void *context);
