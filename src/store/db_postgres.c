/*
 * The PostgreSQL back end.
 *
 * Every write begins by taking one advisory lock, and holds it through its commit. So the writes of
 * all nodes run one after another, as they do on SQLite: what a transaction has read stays true
 * until it ends, and generated keys rise in the order of commits.
 */
#include <stdatomic.h>
#include <stdlib.h>

#include "base/memory.h"
#include "store/pg_round.h"
#include "store/steady.h"

#define WRITE_LOCK "1802922356" /* "kvit" */
#define TAKE_WRITE_LOCK "SELECT pg_advisory_xact_lock(" WRITE_LOCK ")"

enum {
    RUNS_PER_PLANNING = 50000,
    TIDY_ROWS = 10000,
    TIDY_REST_FACTOR =
        4, /* a vacuum reads the whole index, so after a long one comes a long rest */
};

struct server {
    struct db base;
    char *url;
    struct pg_link link;
    struct pg_round round;
    enum db_purpose purpose;
    struct db_result unflushed; /* has a row if fsync has been turned off since the connection */
    size_t runs;                /* since the statements were last planned */
    char channel[PG_NAME_SIZE];

    /* The link's `started_us` once a write has committed over it, and otherwise 0. */
    _Atomic int64_t confirmed;
    const struct server *leader;

    struct pg_link janitor;
    int64_t tidy_began_ms, tidy_next_ms;
};

static struct server *server_of(const struct db *db)
{
    CHECK(db_is_shared(db));
    return CONTAINER_OF((struct db *)db, struct server, base);
}

/* Connections */

bool db_is_connected(struct db *db)
{
    struct server *server = server_of(db);

    if (pg_link_is_up(&server->link))
        return true;
    server->confirmed = 0;
    return false;
}

void db_disconnect(struct db *db, const char *why)
{
    pg_link_hang_up(&server_of(db)->link, why);
    server_of(db)->confirmed = 0;
}

bool db_reconnect(struct db *db, struct error *error)
{
    struct pg_link *link = &server_of(db)->link;

    return db_is_connected(db) || pg_link_connect(link) || FAIL(error, "%s", link->error.text);
}

struct db_lineage db_lineage(const struct db *db)
{
    return server_of(db)->link.lineage;
}

/* A deposed primary can go on answering, and would show receipts that the store has not got. */
static bool follow_leader(struct server *server, struct error *error)
{
    int64_t wanted = server->leader->confirmed;

    if (wanted == 0)
        return FAIL(error, "the connection to PostgreSQL is down");
    if (server->link.connection != NULL && server->link.started_us != wanted)
        db_disconnect(&server->base, "the primary has changed");
    return db_reconnect(&server->base, error) &&
           (server->link.started_us == wanted ||
            FAIL(error, "two PostgreSQL servers claim to be the primary"));
}

/* Transactions */

/*
 * No timeout of the server's runs while it waits for the rest of a pipeline, or for a client to
 * take its answers. A node that froze just then would keep the lock, so the others end its session.
 */
static void evict_frozen_holder(struct pg_link *link)
{
    struct buffer sql = {0};

    buffer_format(&sql,
                  "SELECT pg_terminate_backend(pid) FROM pg_locks l JOIN pg_stat_activity a"
                  " USING (pid) WHERE locktype = 'advisory' AND granted AND classid = 0"
                  " AND objid = " WRITE_LOCK " AND objsubid = 1 AND datname = current_database()"
                  " AND wait_event_type = 'Client'"
                  " AND query_start < clock_timestamp() - interval '%lld ms'",
                  (long long)pg_link_idle_ms(link));
    PQclear(pg_link_ask(link, buffer_text(&sql)));
    buffer_clear(&sql);
}

/* For a transaction that will wait without end: whoever is ahead of it must be alive. */
static void await_lock(struct pg_link *link)
{
    for (bool has_missed = true; has_missed;) {
        PGresult *result = pg_link_ask(link, TAKE_WRITE_LOCK);

        has_missed = pg_link_has_missed_lock(result);
        PQclear(result);
        if (has_missed)
            evict_frozen_holder(link);
    }
}

static void begin(struct db *db, enum db_purpose purpose)
{
    struct server *server = server_of(db);
    struct error error;

    server->purpose = purpose;
    if (!db->is_writer &&
        !(server->leader != NULL ? follow_leader(server, &error) : db_reconnect(db, &error)))
        db_fail(db, DB_FAILED, error.text);
    if (server->link.connection == NULL)
        db_fail(db, DB_FAILED, server->link.error.text);

    /* For a write, a snapshot for the whole transaction would be taken before the lock is. */
    db_run(db, NULL,
           purpose == DB_READ ? "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
                              : "BEGIN ISOLATION LEVEL READ COMMITTED",
           NULL, 0);

    /* For an empty table any index will do, and the server would keep that plan as it grows. */
    if (server->runs >= RUNS_PER_PLANNING) {
        server->runs = 0;
        db_run(db, NULL, "DISCARD PLANS", NULL, 0);
    }
    if (purpose == DB_READ)
        return;
    server->link.is_patient = purpose == DB_WRITE_LONG;
    if (purpose == DB_WRITE_LONG) {
        await_lock(&server->link);
        db_run(db, NULL, "SET LOCAL statement_timeout = 0", NULL, 0);
        db_run(db, NULL, "SET LOCAL lock_timeout = 0", NULL, 0);
    }
    db_run(db, NULL, TAKE_WRITE_LOCK, NULL, 0);
    db_run(db, &server->unflushed, "SELECT 1 WHERE current_setting('fsync') = 'off'", NULL, 0);
}

static void run(struct db *db, struct db_result *result, const char *sql,
                const struct db_value *values, size_t count)
{
    server_of(db)->runs++;
    pg_round_add(&server_of(db)->round, result, sql, values, count);
}

static void finish_round(struct db *db)
{
    pg_round_finish(&server_of(db)->round);
}

static void script(struct db *db, const char *sql)
{
    struct server *server = server_of(db);
    struct buffer text = {0};

    finish_round(db);
    if (db->fault != DB_FINE)
        return;
    pg_sql_write_script(&text, sql);

    PGresult *result = pg_link_ask(&server->link, buffer_text(&text));
    pg_round_check(&server->round, result);
    PQclear(result);
    buffer_clear(&text);
}

static bool visit_row(struct db *db, const PGresult *row, db_visitor *visit, void *context)
{
    struct arena arena = {0};
    const struct db_value *values = pg_round_values(&server_of(db)->round, &arena, row);
    bool goes_on = values != NULL && visit(context, values);

    arena_clear(&arena);
    return goes_on;
}

static bool scan(struct db *db, const char *sql, db_visitor *visit, void *context)
{
    enum { BINARY = 1 };
    struct server *server = server_of(db);
    struct pg_link *link = &server->link;
    bool goes_on = link->connection != NULL &&
                   pg_link_check(link, PQexitPipelineMode(link->connection)) &&
                   pg_link_check(link, PQsendQueryParams(link->connection, sql, 0, NULL, NULL, NULL,
                                                         NULL, BINARY)) &&
                   pg_link_check(link, PQsetSingleRowMode(link->connection));

    for (PGresult *row; goes_on && (row = pg_link_result(link)) != NULL; PQclear(row))
        goes_on = pg_round_check(&server->round, row) &&
                  (PQntuples(row) == 0 || visit_row(db, row, visit, context));

    /* That is the only quick way to be rid of the other rows. */
    if (!goes_on && link->connection != NULL)
        db_disconnect(db, "a scan was cut short");
    if (link->connection == NULL || !pg_link_check(link, PQenterPipelineMode(link->connection)))
        db_fail(db, DB_FAILED, link->error.text);

    /* libpq would keep the single-row mode for the first statement of the next pipeline. */
    PQclear(pg_link_ask(link, ""));
    return goes_on;
}

static void end(struct db *db)
{
    struct server *server = server_of(db);
    struct pg_link *link = &server->link;

    /* After an error the server skips the rest of the pipeline, and so this too. */
    db_run(db, NULL, "COMMIT", NULL, 0);
    finish_round(db);
    if (link->is_unreplicated)
        db_fail(db, DB_FAILED, "the commit has not reached the synchronous standby");
    if (server->unflushed.rows > 0) {
        db_disconnect(db, "PostgreSQL now runs with fsync = off");
        db_fail(db, DB_FAILED, link->error.text);
    }
    server->unflushed.rows = 0;
    link->is_unreplicated = link->is_patient = false;
    if (link->connection != NULL && PQtransactionStatus(link->connection) != PQTRANS_IDLE)
        PQclear(pg_link_ask(link, "ROLLBACK"));
    if (server->round.has_missed_lock)
        evict_frozen_holder(link);
    server->round.has_missed_lock = false;
    if (link->connection == NULL)
        server->confirmed = 0;
    else if (db->fault == DB_FINE && server->purpose != DB_READ)
        server->confirmed = link->started_us;
}

bool db_has_company(struct db *db)
{
    enum { LOOKS = 10 };
    struct db_result others;

    /* A session outlives its client by a moment, and a transaction's view of sessions is cached. */
    for (int look = 0; look < LOOKS; look++) {
        db_ask(db, &others,
               "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
               " AND application_name = current_setting('application_name')"
               " AND pid <> pg_backend_pid()");
        if (db_first_integer(&others) == 0)
            return false;
        db_script(db, "SELECT pg_sleep(0.05), pg_stat_clear_snapshot()");
    }
    return true;
}

void db_resume_keys(struct db *db)
{
    db_script(db, "DO $$ DECLARE k record; BEGIN FOR k IN SELECT table_name t, column_name c"
                  " FROM information_schema.columns"
                  " WHERE is_identity = 'YES' AND table_schema = current_schema() LOOP"
                  " EXECUTE format('SELECT setval(%L, max(%I)) FROM %I',"
                  " pg_get_serial_sequence(k.t, k.c), k.c, k.t); END LOOP; END $$");
}

/* Messages */

void db_listen(struct db *db, const char *channel)
{
    char sql[2 * PG_NAME_SIZE];

    TEXT_COPY(server_of(db)->channel, channel);
    TEXT_FORMAT(sql, "LISTEN \"%s\"", channel);
    db_script(db, sql);
}

void db_announce(struct db *db, const char *message)
{
    DB_RUN(db, NULL, "SELECT pg_notify($1, $2)", db_text(server_of(db)->channel), db_text(message));
}

int db_descriptor(const struct db *db)
{
    return PQsocket(server_of(db)->link.connection);
}

const char *db_hear(struct db *db, struct arena *arena)
{
    PGconn *connection = server_of(db)->link.connection;
    const char *message = NULL;

    for (PGnotify *heard; message == NULL && (heard = PQnotifies(connection)) != NULL;) {
        if (heard->be_pid != PQbackendPID(connection))
            message = arena_copy_text(arena, heard->extra);
        PQfreemem(heard);
    }
    return message;
}

/* Vacuuming */

/* Collects the answer to the last vacuum, which nobody waits for. A failed one is not made up. */
static bool is_janitor_free(struct server *server)
{
    struct pg_link *link = &server->janitor;

    while (server->tidy_began_ms != 0 && pg_link_is_up(link) && !PQisBusy(link->connection)) {
        PGresult *result = PQgetResult(link->connection);

        if (result == NULL) {
            server->tidy_next_ms =
                steady_ms() + TIDY_REST_FACTOR * (steady_ms() - server->tidy_began_ms);
            server->tidy_began_ms = 0;
        }
        PQclear(result);
    }
    if (link->connection == NULL || link->started_us != server->link.started_us) {
        pg_link_hang_up(link, "");
        server->tidy_began_ms = 0;
    }
    return server->tidy_began_ms == 0 && steady_ms() >= server->tidy_next_ms;
}

void db_tidy(struct db *db)
{
    static const char *const queues[] = {"queue", "pins", "waits"};
    struct server *server = server_of(db);
    struct pg_link *link = &server->janitor;
    struct pg_table *worst = NULL;
    char sql[2 * PG_NAME_SIZE];

    for (size_t i = 0; i < COUNT_OF(queues); i++) {
        struct pg_table *table = pg_round_table(&server->round, queues[i]);

        if (table != NULL && table->deleted >= (worst == NULL ? TIDY_ROWS : worst->deleted))
            worst = table;
    }
    if (!is_janitor_free(server) || worst == NULL ||
        !(pg_link_is_up(link) || pg_link_connect(link)))
        return;
    worst->deleted = 0;
    server->tidy_began_ms = steady_ms();
    TEXT_FORMAT(sql, "VACUUM (SKIP_LOCKED, TRUNCATE off, INDEX_CLEANUP on) %s", worst->name);
    pg_link_check(link, PQexitPipelineMode(link->connection) && PQsendQuery(link->connection, sql));
}

static void release(struct db *db)
{
    struct server *server = server_of(db);

    pg_link_hang_up(&server->janitor, "");
    pg_link_hang_up(&server->link, "");
    pg_round_clear(&server->round);
    free(server->url);
    free(server);
}

struct db *db_postgres_open(const struct db_options *options, struct error *error)
{
    static const struct db_backend backend = {.is_shared = true,
                                              .begin = begin,
                                              .run = run,
                                              .sync = finish_round,
                                              .script = script,
                                              .scan = scan,
                                              .end = end,
                                              .release = release};

    if (!db_check_url(options->location, error))
        return NULL;

    struct server *server = memory_new(1, sizeof *server);
    server->base.backend = &backend;
    server->base.is_writer = options->is_writer;
    server->url = memory_copy_text(options->location);
    server->link = (struct pg_link){server->url, options->lease_ms};
    server->janitor = (struct pg_link){server->url};
    server->round = (struct pg_round){&server->base, &server->link};
    server->leader = options->leader == NULL ? NULL : server_of(options->leader);
    if (db_reconnect(&server->base, error))
        return &server->base;
    release(&server->base);
    return NULL;
}
