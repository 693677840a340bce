#include <err.h>
#include <libpq-fe.h>

#include "base/memory.h"
#include "textbook.h"

/* The job lies apart and the pages have room, so that an update is narrow and touches no index. */
static const char schema[] =
    "CREATE TABLE receipts (id text COLLATE \"C\" PRIMARY KEY, job bigserial,"
    " state text NOT NULL DEFAULT 'queued', slot integer, result text) WITH (fillfactor = 70);"
    "CREATE TABLE jobs (id bigint PRIMARY KEY, body text NOT NULL)";

/* Each is a whole transaction in one round trip. */
static const struct {
    const char *name, *sql;
} statements[] = {
    [STATEMENT_ACCEPT] = {"accept", "WITH new AS (INSERT INTO receipts (id) VALUES ($1)"
                                    " ON CONFLICT DO NOTHING RETURNING job)"
                                    " INSERT INTO jobs SELECT job, $2 FROM new RETURNING id"},
    [STATEMENT_SEND] = {"send", "UPDATE receipts r SET state = 'sent', slot = $2"
                                " WHERE id = $1 AND state = 'queued'"
                                " RETURNING (SELECT body FROM jobs j WHERE j.id = r.job)"},
    [STATEMENT_RESOLVE] = {"resolve",
                           "UPDATE receipts SET state = 'done', result = $2 WHERE id = $1"},
};

struct session {
    struct database *database;
    PGconn *connection;
    struct step *step;
    PGresult *result; /* kept until the server says that the transaction has ended */
    SLIST_ENTRY(session) link;
};

struct database {
    SLIST_HEAD(, session) idle;
    STAILQ_HEAD(, step) waiting;
};

static void require(const struct session *session, bool holds)
{
    if (!holds)
        errx(1, "PostgreSQL: %s", PQerrorMessage(session->connection));
}

static PGresult *checked(const struct session *session, PGresult *result)
{
    require(session, PQresultStatus(result) == PGRES_COMMAND_OK ||
                         PQresultStatus(result) == PGRES_TUPLES_OK);
    return result;
}

static void start_next(struct database *database)
{
    struct session *session = SLIST_FIRST(&database->idle);
    struct step *step = STAILQ_FIRST(&database->waiting);

    if (session == NULL || step == NULL)
        return;
    SLIST_REMOVE_HEAD(&database->idle, link);
    STAILQ_REMOVE_HEAD(&database->waiting, link);
    session->step = step;
    require(session, PQsendQueryPrepared(session->connection, statements[step->statement].name,
                                         COUNT_OF(step->values), step->values, NULL, NULL, 0));
}

static void finish(struct session *session)
{
    struct step *step = session->step;
    PGresult *result = session->result;

    session->step = NULL;
    SLIST_INSERT_HEAD(&session->database->idle, session, link);
    start_next(session->database);
    step->done(step, PQntuples(result) > 0 ? PQgetvalue(result, 0, 0) : NULL);
    PQclear(result);
}

static void on_readable(void *context)
{
    struct session *session = context;

    require(session, PQconsumeInput(session->connection));
    while (session->step != NULL && !PQisBusy(session->connection)) {
        PGresult *result = PQgetResult(session->connection);

        if (result == NULL)
            finish(session);
        else
            session->result = checked(session, result);
    }
}

struct database *database_open(struct loop *loop, const char *url, int64_t connections)
{
    struct database *database = memory_new(1, sizeof *database);

    STAILQ_INIT(&database->waiting);
    for (int64_t i = 0; i < connections; i++) {
        struct session *session = memory_new(1, sizeof *session);
        PGconn *connection = PQconnectdb(url);

        *session = (struct session){database, connection};
        require(session, PQstatus(connection) == CONNECTION_OK);
        if (i == 0)
            PQclear(checked(session, PQexec(connection, schema)));

        /* Or a plan made while the tables are empty could go on scanning them. */
        PQclear(checked(session, PQexec(connection, "SET enable_seqscan = off")));
        for (size_t k = 0; k < COUNT_OF(statements); k++)
            PQclear(checked(session,
                            PQprepare(connection, statements[k].name, statements[k].sql, 0, NULL)));
        watch_readable(loop, PQsocket(connection), on_readable, session);
        SLIST_INSERT_HEAD(&database->idle, session, link);
    }
    return database;
}

void database_run(struct database *database, struct step *step)
{
    STAILQ_INSERT_TAIL(&database->waiting, step, link);
    start_next(database);
}
