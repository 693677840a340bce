/*
 * There is no cursor: a row is waiting until it is marked, so one whose transaction commits late is
 * found like any other. No transaction stays open on the shop's database, and no row is waited for.
 *
 * An advisory lock chooses one node to collect. That only saves work: two that overlap offer the
 * same rows in the same order, and the second finds repeats.
 */
#include "brokers/outbox.h"

#include <libpq-fe.h>
#include <poll.h>
#include <stdlib.h>

#include "base/calendar.h"
#include "base/decimal.h"
#include "base/json_write.h"
#include "brokers/inflow.h"
#include "brokers/probes.h"

enum { NAME_LENGTH_MAX = 63, COUNTED_MAX = 10000, LOCK_CLASS = 0x6B766974 /* "kvit" */ };

struct session {
    const struct broker_settings *settings;
    struct inflow *inflow; /* NULL for a probe */
    struct arena arena;
    PGconn *connection;
    PGresult *result; /* of the latest statement */
    const char *lock_sql, *read_sql, *mark_sql, *count_sql;
    bool has_lock;
    int64_t look_at_ms;
    struct error failure;
};

/* The table */

bool outbox_is_table_name(const char *text)
{
    for (int parts = 0; parts < 2; parts++) {
        size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz_0123456789");

        if (length == 0 || length > NAME_LENGTH_MAX || (text[length] != '.' && text[length] != 0))
            return false;
        if (text[length] == '\0')
            return true;
        text += length + 1;
    }
    return false;
}

static const char *quote(struct arena *arena, const char *table)
{
    const char *dot = strchr(table, '.');

    CHECK(outbox_is_table_name(table));
    return dot == NULL ? arena_format(arena, "\"%s\"", table)
                       : arena_format(arena, "\"%.*s\".\"%s\"", (int)(dot - table), table, dot + 1);
}

void outbox_write_schema(struct buffer *out, const char *table)
{
    struct arena arena = {0};
    const char *name = quote(&arena, table);

    buffer_format(out,
                  "-- Insert a command in the transaction that saves its order:\n"
                  "--   insert into %s (command) values ('{...}');\n"
                  "-- kvit sets collected_at and either receipt_id or refusal. After that the\n"
                  "-- row may be deleted. kvit's role needs select and update on the table.\n"
                  "create table %s (\n"
                  "    id           bigint generated always as identity primary key,\n"
                  "    command      text not null,\n"
                  "    created_at   timestamptz not null default now(),\n"
                  "    collected_at timestamptz,\n"
                  "    receipt_id   uuid,\n"
                  "    refusal      jsonb\n"
                  ");\n"
                  "create index on %s (id) where collected_at is null;\n",
                  table, name, name);
    arena_clear(&arena);
}

static void write_statements(struct session *session)
{
    struct arena *arena = &session->arena;
    const char *table = quote(arena, session->settings->target);

    session->lock_sql =
        arena_format(arena, "SELECT pg_try_advisory_lock(%d, '%s'::regclass::oid::int)::int::text",
                     LOCK_CLASS, table);

    /* Counting reads the rows, so a long queue is measured by the span of its ids instead. */
    session->count_sql = arena_format(
        arena,
        "WITH w AS NOT MATERIALIZED"
        " (SELECT id, created_at FROM %s WHERE collected_at IS NULL)"
        " SELECT (CASE WHEN count(*) < %d THEN count(*)"
        "  ELSE (SELECT max(id) - min(id) + 1 FROM w) END)::text,"
        " (SELECT round(1000 * least(extract(epoch FROM now()) - extract(epoch FROM created_at),"
        "  1e9)) FROM w ORDER BY id LIMIT 1)::text"
        " FROM (SELECT FROM w ORDER BY id LIMIT %d) first",
        table, COUNTED_MAX, COUNTED_MAX);
    session->read_sql = arena_format(
        arena,
        "SELECT w.id::text, version, size::text, substr(convert_to(command, 'UTF8'), 1, %d) FROM"
        " (SELECT id, xmin::text AS version, command::text, octet_length(command::text) AS size,"
        "   sum(octet_length(command::text)) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING) AS total"
        "  FROM %s WHERE collected_at IS NULL ORDER BY id LIMIT %d) w"
        " WHERE coalesce(total - size, 0) < %d ORDER BY w.id",
        MESSAGE_BYTES_MAX, table, CONSUMER_MESSAGES_MAX, CONSUMER_BYTES_MAX);

    /* A row that the shop has changed since it was read, or has locked, is left to be read again.
     */
    session->mark_sql = arena_format(
        arena,
        "WITH marks AS (SELECT m.* FROM json_to_recordset($1::json)"
        "  AS m (id bigint, version text, receipt uuid, refusal jsonb)"
        "  JOIN %s o ON o.id = m.id AND o.xmin::text = m.version FOR NO KEY UPDATE OF o SKIP "
        "LOCKED)"
        " UPDATE %s o SET collected_at = now(), receipt_id = marks.receipt, refusal = marks.refusal"
        " FROM marks WHERE o.id = marks.id",
        table, table);
}

/* The connection */

bool outbox_check_address(const char *address, struct error *error)
{
    PQconninfoOption *options = PQconninfoParse(address, NULL);
    const char *scheme_end = strstr(address, "://"), *last_at = strrchr(address, '@');

    /* After a stray @ or /, a part of the password would be read as the host, and so be logged. */
    bool is_valid = options != NULL && strncmp(address, "postgres", 8) == 0 && scheme_end != NULL &&
                    (last_at == NULL || last_at == strpbrk(scheme_end + 3, "@/"));

    PQconninfoFree(options);
    return is_valid || FAIL(error, "write it as postgresql://USER:PASSWORD@HOST[:PORT]/DATABASE, "
                                   "with special characters percent-encoded");
}

/* Only the first line: the details that follow it may quote a row. */
static bool fail_with(struct session *session, const char *message)
{
    return FAIL(&session->failure, "%.*s", (int)strcspn(message, "\n"), message);
}

static bool await_result(struct session *session)
{
    struct pollfd socket = {PQsocket(session->connection), POLLIN};

    /* A little longer than the statement's own limit, whose failure says more. */
    while (PQisBusy(session->connection)) {
        if (poll(&socket, 1, (int)session->settings->timeout_ms + SECOND_MS / 2) == 0)
            return FAIL(&session->failure, "the database does not answer");
        if (!PQconsumeInput(session->connection))
            return fail_with(session, PQerrorMessage(session->connection));
    }
    return true;
}

/* `parameter` is NULL if there is none. The result is binary, so a text comes as it is. */
static bool ask(struct session *session, const char *sql, const char *parameter)
{
    PGconn *connection = session->connection;

    if (!PQsendQueryParams(connection, sql, parameter != NULL, NULL, &parameter, NULL, NULL, 1))
        return fail_with(session, PQerrorMessage(connection));
    while (await_result(session)) {
        PGresult *result = PQgetResult(connection);

        if (result == NULL)
            return true;
        PQclear(session->result);
        session->result = result;
        if (PQresultStatus(result) != PGRES_TUPLES_OK && PQresultStatus(result) != PGRES_COMMAND_OK)
            return fail_with(session, PQresultErrorMessage(result));
    }
    return false;
}

static int64_t number_at(const struct session *session, int row, int column)
{
    return strtoll(PQgetvalue(session->result, row, column), NULL, 10);
}

static void ignore_notice(void *context, const char *message)
{
    (void)context, (void)message;
}

static PGconn *dial(const struct broker_settings *settings)
{
    struct decimal_text timeout_ms = decimal_format(settings->timeout_ms, 0);
    struct decimal_text timeout_s = decimal_format(settings->timeout_ms / SECOND_MS, 0);

    /* The URL overrides what comes before it, and is overridden by what follows, unless NULL. */
    const char *const pairs[][2] = {
        {"application_name", "kvit"},
        {"connect_timeout", timeout_s.text},
        {"tcp_user_timeout", timeout_ms.text},
        {"target_session_attrs", "read-write"},
        {"dbname", settings->address},
        {"client_encoding", "UTF8"},
        {"user", settings->user},
        {"password", settings->password},
        {"sslmode", settings->ca_file == NULL ? NULL : "verify-full"},
        {"sslrootcert", settings->ca_file},
        {"sslcert", settings->certificate_file},
        {"sslkey", settings->key_file},
        {NULL, NULL},
    };
    const char *keys[COUNT_OF(pairs)], *values[COUNT_OF(pairs)];

    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        keys[i] = pairs[i][0];
        values[i] = pairs[i][1];
    }
    return PQconnectdbParams(keys, values, true);
}

static bool open_session(struct session *session)
{
    write_statements(session);
    session->connection = dial(session->settings);
    if (PQstatus(session->connection) != CONNECTION_OK)
        return fail_with(session, PQerrorMessage(session->connection));
    PQsetNoticeProcessor(session->connection, ignore_notice, NULL);

    /* In another, one row that cannot be converted would fail the statement for all the rows. */
    if (!text_equal(PQparameterStatus(session->connection, "server_encoding"), "UTF8"))
        return FAIL(&session->failure, "the database's encoding must be UTF8");

    /* A node that freezes loses its session, and so the lock. A live one speaks every second. */
    return ask(session,
               "SELECT set_config('statement_timeout', $1, false), set_config('jit', 'off', false),"
               " set_config('idle_session_timeout', ($1::int + 2000)::text, false),"
               " set_config('default_transaction_isolation', 'read committed', false)",
               decimal_format(session->settings->timeout_ms, 0).text) &&
           ask(session, session->mark_sql, "[]"); /* tries the columns and the right to update */
}

static void close_session(struct session *session)
{
    PQclear(session->result);
    PQfinish(session->connection);
    arena_clear(&session->arena);
}

void outbox_probe(struct broker_probe *probe)
{
    struct session session = {probe->settings};

    probe->is_fit = open_session(&session) && ask(&session, session.read_sql, NULL) &&
                    ask(&session, session.count_sql, NULL);
    probe->remark = session.failure;
    close_session(&session);
}

/* Collecting */

static void write_mark(struct buffer *out, const struct message *message)
{
    json_open_object(out, NULL);
    json_put_integer(out, "id", message->position);
    json_put_integer(out, "version", message->partition);
    if (message->refusal != NULL)
        json_put_raw(out, "refusal", bytes_of_text(message->refusal));
    else
        json_put_text(out, "receipt", uuid_format(message->receipt).text);
    json_close_object(out);
}

static bool mark_settled(struct session *session)
{
    struct packets settled = inflow_take_settled(session->inflow);
    struct buffer marks = {0};

    if (settled.first == NULL)
        return true;
    json_open_array(&marks, NULL);
    for (struct message *message; (message = packets_take(&settled)) != NULL;) {
        write_mark(&marks, message);
        message_free(message);
    }
    json_close_array(&marks);

    bool is_fine = ask(session, session->mark_sql, buffer_text(&marks));
    if (is_fine && !text_equal(PQcmdTuples(session->result), "0"))
        session->look_at_ms = 0; /* there may be more */
    buffer_clear(&marks);
    return is_fine;
}

static bool read_rows(struct session *session)
{
    struct packets messages = {0};

    if (!ask(session, session->read_sql, NULL))
        return false;
    for (int row = 0; row < PQntuples(session->result); row++) {
        struct message *message =
            inflow_message(session->inflow, (size_t)number_at(session, row, 2));

        message->position = number_at(session, row, 0);
        message->partition = number_at(session, row, 1);
        message_add(message, PQgetvalue(session->result, row, 3),
                    (size_t)PQgetlength(session->result, row, 3));
        TEXT_FORMAT(message->place, "row %lld", (long long)message->position);
        packets_add(&messages, &message->packet);
    }
    courier_post(session->inflow->courier, &messages);
    return true;
}

static bool look(struct session *session)
{
    session->look_at_ms = courier_now_ms() + session->settings->poll_ms;
    if (!session->has_lock) {
        if (!ask(session, session->lock_sql, NULL))
            return false;
        session->has_lock = number_at(session, 0, 0) == 1;
    }
    return !session->has_lock || read_rows(session);
}

static bool serve(struct session *session)
{
    struct inflow *inflow = session->inflow;

    for (;;) {
        bool is_stopping = courier_is_stopping(inflow->courier);

        if (!mark_settled(session))
            return false;
        if (is_stopping || (session->has_lock && inflow_is_stalled(inflow)))
            return true;
        if (inflow->held == 0 && courier_now_ms() >= session->look_at_ms && !look(session))
            return false;
        courier_report(inflow->courier, session->has_lock ? BROKER_UP : BROKER_STANDBY);
        if (inflow_is_time_to_measure(inflow)) {
            if (!ask(session, session->count_sql, NULL))
                return false;
            courier_report_lag(inflow->courier, number_at(session, 0, 0),
                               greater(number_at(session, 0, 1), 0));
        }
        courier_wait(inflow->courier, -1,
                     inflow->held > 0
                         ? COURIER_TICK_MS
                         : lesser(session->look_at_ms - courier_now_ms(), COURIER_TICK_MS));
    }
}

void outbox_consume(struct inflow *inflow)
{
    struct session session = {inflow->settings, inflow};

    if (!open_session(&session) || !serve(&session))
        courier_fail(inflow->courier, &session.failure);
    close_session(&session);
}
