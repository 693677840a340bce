/*
 * One connection to a PostgreSQL primary that is fit to be a store. Between calls it is in pipeline
 * mode. It never blocks for longer than its patience, and hangs up on a server that is silent.
 */
#pragma once

#include <libpq-fe.h>

#include "store/db_shared.h"

struct pg_link {
    const char *url;
    int64_t lease_ms;     /* all the time limits are parts of this; 0 for none */
    bool is_patient;      /* for now, only a dead peer ends a wait */
    PGconn *connection;   /* NULL while it is down */
    struct error error;   /* why it is down */
    bool is_unreplicated; /* the server has given up waiting for a synchronous standby */

    uint64_t session; /* counts the connections made */
    struct db_lineage lineage;
    int64_t started_us; /* when the server did, which tells it from its copies */
    int64_t retry_ms, backoff_ms;
};

/* False at once while it is backing off after a failure. */
MUST_USE bool pg_link_connect(struct pg_link *link);
void pg_link_hang_up(struct pg_link *link, const char *why);

/* Hangs up unless `status`, from a call of libpq, is that of success. */
bool pg_link_check(struct pg_link *link, int status);

/* Reads what has come, without waiting. False if the link is down. */
bool pg_link_is_up(struct pg_link *link);

/* Sends what is queued, and waits for PQgetResult. NULL too once the link is down. */
PGresult *pg_link_result(struct pg_link *link);

/*
 * Runs statements outside the pipeline, which must be empty, and returns the last one's result, as
 * text. NULL if the link is down.
 */
PGresult *pg_link_ask(struct pg_link *link, const char *sql);

/* The server's own words for a result that is an error, or else NULL. They quote no row. */
const char *pg_link_complaint(const PGresult *result);

static inline bool pg_link_has_missed_lock(const PGresult *result)
{
    return text_equal(PQresultErrorField(result, PG_DIAG_SQLSTATE), "55P03");
}

/* How long a transaction may leave the server waiting for its next statement. */
static inline int64_t pg_link_idle_ms(const struct pg_link *link)
{
    return link->lease_ms / 4;
}
