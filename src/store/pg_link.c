#include "store/pg_link.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#include "store/steady.h"

enum {
    BACKOFF_FIRST_MS = 50,
    BACKOFF_MAX_MS = 1000,
    DEAD_PEER_USUAL_MS = 30000, /* without a lease */
    SERVER_VERSION_LEAST = 140000,
};

/*
 * The parts of the lease. A node that stalls with the lock loses it before those that wait for it
 * give up, and the server gives up on a statement before the node gives up on the server.
 */
enum { LOCK_PERCENT = 40, STATEMENT_PERCENT = 60, SILENCE_PERCENT = 80 };

/*
 * Statements are planned once, perhaps while their tables are empty, so the planner is left only
 * the plans that stay good as they grow: loops over indexes, as SQLite's are. An index scan also
 * marks the dead entries that it passes, which a bitmap scan does not.
 */
static const char session_settings[] =
    "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_sort = off;"
    "SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;"
    "SET enable_memoize = off; SET jit = off; SET max_parallel_workers_per_gather = 0;"
    "SET client_min_messages = warning; SET idle_session_timeout = 0;"
    "SELECT set_config('synchronous_commit', 'on', false)"
    " WHERE current_setting('synchronous_commit') <> 'remote_apply';";

/* The timeline is that of the log being written: the control file lags behind a promotion. */
static const char survey[] =
    "SELECT current_setting('fsync'), system_identifier,"
    " (SELECT oid FROM pg_database WHERE datname = current_database()),"
    " left(pg_walfile_name(pg_current_wal_lsn()), 8),"
    " (extract(epoch FROM pg_postmaster_start_time()) * 1000000)::bigint FROM pg_control_system()";

static int64_t part_of_lease(const struct pg_link *link, int64_t percent)
{
    return link->lease_ms * percent / 100;
}

static int64_t dead_peer_ms(const struct pg_link *link)
{
    return link->lease_ms > 0 ? part_of_lease(link, SILENCE_PERCENT) : DEAD_PEER_USUAL_MS;
}

static int64_t keepalive_s(const struct pg_link *link)
{
    return greater(1, dead_peer_ms(link) / 4 / SECOND_MS);
}

void pg_link_hang_up(struct pg_link *link, const char *why)
{
    char *end = link->error.text;

    /* libpq writes several indented lines. */
    TEXT_COPY(link->error.text, why);
    for (const char *at = link->error.text; *at != '\0'; at++)
        if (*at != '\t' && (*at != '\n' || at[1] != '\0'))
            *end++ = (char)(*at == '\n' ? ' ' : *at);
    *end = '\0';
    PQfinish(link->connection);
    link->connection = NULL;
}

bool pg_link_check(struct pg_link *link, int status)
{
    if (link->connection != NULL && (status != 1 || PQstatus(link->connection) != CONNECTION_OK))
        pg_link_hang_up(link, PQerrorMessage(link->connection));
    return link->connection != NULL;
}

/* Sends what it can, and reads what comes within the time, or with -1 whenever. False if none. */
static bool trade(struct pg_link *link, int64_t wait_ms)
{
    int unsent = PQflush(link->connection), ready;

    if (!pg_link_check(link, unsent >= 0))
        return false;

    struct pollfd socket = {PQsocket(link->connection), unsent ? POLLIN | POLLOUT : POLLIN};
    while ((ready = poll(&socket, 1, (int)wait_ms)) < 0)
        CHECK(errno == EINTR);
    return ready > 0 && pg_link_check(link, PQconsumeInput(link->connection));
}

bool pg_link_is_up(struct pg_link *link)
{
    /* A server's last words and the end of the stream take a read each. */
    for (int reads = 0; reads < 2 && link->connection != NULL && trade(link, 0);)
        reads++;
    return link->connection != NULL;
}

PGresult *pg_link_result(struct pg_link *link)
{
    bool is_bounded = link->lease_ms > 0 && !link->is_patient;

    while (link->connection != NULL && PQisBusy(link->connection))
        if (!trade(link, is_bounded ? dead_peer_ms(link) : -1) && link->connection != NULL)
            pg_link_hang_up(link, "PostgreSQL has not answered in time");
    return link->connection == NULL ? NULL : PQgetResult(link->connection);
}

PGresult *pg_link_ask(struct pg_link *link, const char *sql)
{
    PGresult *last = NULL;

    if (link->connection == NULL || !pg_link_check(link, PQexitPipelineMode(link->connection)) ||
        !pg_link_check(link, PQsendQuery(link->connection, sql)))
        return NULL;
    for (PGresult *result; (result = pg_link_result(link)) != NULL; last = result)
        PQclear(last);
    if (link->connection != NULL && pg_link_check(link, PQenterPipelineMode(link->connection)))
        return last;
    PQclear(last);
    return NULL;
}

const char *pg_link_complaint(const PGresult *result)
{
    if (PQresultStatus(result) != PGRES_FATAL_ERROR)
        return NULL;

    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    return message != NULL ? message : "the connection to PostgreSQL was lost";
}

/*
 * A commit whose wait for a standby is cancelled is reported as a success. The warning that comes
 * with it has no code of its own, and its words depend on the server's language.
 */
static void on_notice(void *link, const PGresult *notice)
{
    if (text_equal(PQresultErrorField(notice, PG_DIAG_SOURCE_FUNCTION), "SyncRepWaitForLSN"))
        ((struct pg_link *)link)->is_unreplicated = true;
}

/* The URL overrides what comes before it, and not what follows. */
static PGconn *dial(const struct pg_link *link)
{
    char connect_s[24], idle_s[24], dead_ms[24];

    TEXT_FORMAT(connect_s, "%lld", (long long)greater(2, keepalive_s(link)));
    TEXT_FORMAT(idle_s, "%lld", (long long)keepalive_s(link));
    TEXT_FORMAT(dead_ms, "%lld", (long long)dead_peer_ms(link));
    return PQconnectdbParams((const char *const[]){"connect_timeout", "keepalives_idle",
                                                   "keepalives_interval", "tcp_user_timeout",
                                                   "fallback_application_name", "dbname",
                                                   "target_session_attrs", "client_encoding", NULL},
                             (const char *const[]){connect_s, idle_s, idle_s, dead_ms, "kvit",
                                                   link->url, "read-write", "UTF8", NULL},
                             true);
}

static PGresult *set_up(struct pg_link *link)
{
    struct buffer sql = {0};

    buffer_format(&sql,
                  "SET idle_in_transaction_session_timeout = %lld; SET lock_timeout = %lld;"
                  "SET statement_timeout = %lld; SET tcp_user_timeout = %lld;"
                  "SET tcp_keepalives_idle = %lld; SET tcp_keepalives_interval = %lld; %s%s",
                  (long long)pg_link_idle_ms(link), (long long)part_of_lease(link, LOCK_PERCENT),
                  (long long)part_of_lease(link, STATEMENT_PERCENT), (long long)dead_peer_ms(link),
                  (long long)keepalive_s(link), (long long)keepalive_s(link), session_settings,
                  survey);
    PGresult *result = pg_link_ask(link, buffer_text(&sql));
    buffer_clear(&sql);
    return result;
}

static bool take_survey(struct pg_link *link, const PGresult *result, struct error *error)
{
    if (result == NULL)
        return FAIL(error, "%s", link->error.text);
    if (pg_link_complaint(result) != NULL)
        return FAIL(error, "%s", pg_link_complaint(result));
    if (!text_equal(PQgetvalue(result, 0, 0), "on"))
        return FAIL(error, "PostgreSQL runs with fsync = off, and would lose receipts in a crash; "
                           "turn it on");
    link->lineage = (struct db_lineage){.system = strtoll(PQgetvalue(result, 0, 1), NULL, 10),
                                        .database = strtoll(PQgetvalue(result, 0, 2), NULL, 10),
                                        .timeline = strtoll(PQgetvalue(result, 0, 3), NULL, 16)};
    link->started_us = strtoll(PQgetvalue(result, 0, 4), NULL, 10);
    return true;
}

static bool open_session(struct pg_link *link, struct error *error)
{
    PGconn *connection = link->connection = dial(link);

    CHECK(connection != NULL);
    if (PQstatus(connection) != CONNECTION_OK)
        return FAIL(error, "no PostgreSQL server that can be written to (a standby cannot): %s",
                    PQerrorMessage(connection));
    if (PQserverVersion(connection) < SERVER_VERSION_LEAST)
        return FAIL(error, "it needs PostgreSQL %d or later", SERVER_VERSION_LEAST / 10000);
    if (!text_equal(PQparameterStatus(connection, "server_encoding"), "UTF8"))
        return FAIL(error, "the database's encoding is %s; create it with ENCODING 'UTF8'",
                    PQparameterStatus(connection, "server_encoding"));
    PQsetNoticeReceiver(connection, on_notice, link);
    CHECK(PQsetnonblocking(connection, true) == 0);

    PGresult *result = set_up(link);
    bool is_fit = take_survey(link, result, error);
    PQclear(result);
    return is_fit;
}

bool pg_link_connect(struct pg_link *link)
{
    struct error error;

    CHECK(link->connection == NULL);
    if (steady_ms() < link->retry_ms)
        return false;
    link->is_patient = false;
    if (open_session(link, &error)) {
        link->session++;
        link->backoff_ms = 0;
        return true;
    }
    pg_link_hang_up(link, error.text);
    link->backoff_ms = lesser(greater(2 * link->backoff_ms, BACKOFF_FIRST_MS), BACKOFF_MAX_MS);
    link->retry_ms = steady_ms() + link->backoff_ms;
    return false;
}

/* URLs. What libpq says of a bad one quotes it, and is dropped. */

bool db_check_url(const char *url, struct error *error)
{
    const char *rest = strstr(url, "://") + strlen("://"), *at = strrchr(rest, '@');

    /* Otherwise a piece of the password would be taken for a host or a name, and be shown. */
    if (at != NULL && rest + strcspn(rest, "@/?") != at)
        return FAIL(
            error,
            "in a PostgreSQL URL, write @ as %%40, and a password's / and ? as %%2F and %%3F");

    PQconninfoOption *options = PQconninfoParse(url, NULL);
    bool is_sound = options != NULL;
    PQconninfoFree(options);
    return is_sound || FAIL(error, "libpq cannot read this PostgreSQL URL; the form is "
                                   "postgresql://user:password@host:port/database?option=value");
}

static void add_option(struct buffer *out, const PQconninfoOption *options, const char *before,
                       const char *keyword)
{
    for (; options != NULL && options->keyword != NULL; options++)
        if (options->val != NULL && text_equal(options->keyword, keyword))
            buffer_format(out, "%s%s", before, options->val);
}

void db_describe(struct buffer *out, const char *location)
{
    struct error ignored;

    if (!db_is_url(location)) {
        buffer_add_text(out, location);
        return;
    }

    PQconninfoOption *options =
        db_check_url(location, &ignored) ? PQconninfoParse(location, NULL) : NULL;
    buffer_add_text(out, "postgresql://");
    add_option(out, options, "", "host");
    add_option(out, options, "/", "dbname");
    PQconninfoFree(options);
}
