#include "database.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "base/memory.h"
#include "clock.h"
#include "disk.h"
#include "hazard.h"
#include "host.h"
#include "plan.h"
#include "store/db_backend.h"
#include "store/db_shared.h"
#include "tally.h"
#include "world.h"

struct message {
    STAILQ_ENTRY(message) link;
    int64_t due_ms;
    char text[];
};

struct session {
    struct db base;
    struct loop *loop;
    bool is_connected, is_open, writes; /* the last two are of its transaction */
    struct buffer outbox;               /* texts, each with its NUL */
    STAILQ_HEAD(, message) inbox;
    struct timer *bell;
};

static struct {
    struct db *connection;
    struct session *listeners[PLAN_NODES_MAX];
} database;

struct db *database_connection(void)
{
    struct error error;

    if (database.connection != NULL)
        return database.connection;
    database.connection = db_open(PLAN_STORE, true, &error);
    CHECK(database.connection != NULL);

    /* A long log would only cost memory. */
    db_script(database.connection, "PRAGMA wal_autocheckpoint = 200");
    return database.connection;
}

void database_stop(void)
{
    database.connection = NULL;
    disk_lose_process();
}

static struct session *session_of(const struct db *db)
{
    return CONTAINER_OF((struct db *)db, struct session, base);
}

/* Connections */

static void drop_oldest(struct session *session)
{
    struct message *message = STAILQ_FIRST(&session->inbox);

    STAILQ_REMOVE_HEAD(&session->inbox, link);
    free(message);
}

void db_disconnect(struct db *db, const char *why)
{
    struct session *session = session_of(db);
    struct session **listener = &database.listeners[host_of(session->loop)];

    TRACE("node %d loses the database: %s", host_of(session->loop), why);
    session->is_connected = false;
    if (*listener == session)
        *listener = NULL;
    while (!STAILQ_EMPTY(&session->inbox))
        drop_oldest(session);
}

bool db_is_connected(struct db *db)
{
    return session_of(db)->is_connected;
}

bool db_reconnect(struct db *db, struct error *error)
{
    struct session *session = session_of(db);

    session->is_connected |= host_reaches_store(session->loop);
    return session->is_connected || FAIL(error, "the server cannot be reached");
}

int db_descriptor(const struct db *db)
{
    return session_of(db)->is_connected ? 0 : -1;
}

struct db_lineage db_lineage(const struct db *db)
{
    (void)db;
    return (struct db_lineage){1, 1, 1};
}

/* Messages */

static void expect_next(struct session *session)
{
    if (session->bell != NULL && !STAILQ_EMPTY(&session->inbox))
        timer_start(session->bell, STAILQ_FIRST(&session->inbox)->due_ms - clock_now_ms());
}

static void post(struct session *session, const char *text, int64_t delay_ms)
{
    size_t size = strlen(text) + 1;
    struct message *message = memory_new(1, sizeof *message + size);

    message->due_ms = clock_now_ms() + delay_ms;
    memcpy(message->text, text, size);
    STAILQ_INSERT_TAIL(&session->inbox, message, link);
    expect_next(session);
}

/* A message is lost only with its connection, so the node knows to catch up. */
static void carry(const struct buffer *outbox, struct session *listener)
{
    if (!host_reaches_store(listener->loop) || hazard_strikes(HAZARD_NEWS_LOST)) {
        db_disconnect(&listener->base, "a message did not get through");
        return;
    }
    for (size_t at = 0; at < outbox->size; at += strlen((const char *)outbox->data + at) + 1) {
        const char *text = (const char *)outbox->data + at;

        post(listener, text,
             hazard_strikes(HAZARD_NEWS_LATE) ? plan_trouble_ms()
                                              : world_between(0, plan->latency_ms));
        if (hazard_strikes(HAZARD_NEWS_TWICE))
            post(listener, text, world_span(plan->timeout_ms));
    }
}

static void publish(const struct session *session)
{
    for (int node = 0; session->outbox.size > 0 && node < plan->node_count; node++) {
        struct session *listener = database.listeners[node];

        if (listener != NULL && listener != session && !listener->loop->is_dead)
            carry(&session->outbox, listener);
    }
}

void db_listen(struct db *db, const char *channel)
{
    (void)channel;
    database.listeners[host_of(session_of(db)->loop)] = session_of(db);
}

void db_announce(struct db *db, const char *message)
{
    CHECK(strlen(message) <= DB_MESSAGE_BYTES_MAX);
    buffer_add(&session_of(db)->outbox, message, strlen(message) + 1);
}

const char *db_hear(struct db *db, struct arena *arena)
{
    struct session *session = session_of(db);
    const struct message *message = STAILQ_FIRST(&session->inbox);

    if (message == NULL || message->due_ms > clock_now_ms()) {
        expect_next(session);
        return NULL;
    }

    const char *text = arena_copy_text(arena, message->text);
    drop_oldest(session);
    return text;
}

void database_on_message(struct db *db, loop_callback *callback, void *context)
{
    session_of(db)->bell = timer_new(session_of(db)->loop, callback, context);
}

/* Transactions */

static void take_fault(struct db *db)
{
    if (database.connection->fault != DB_FINE)
        db_fail(db, database.connection->fault, database.connection->error.text);
}

static void fail_link(struct db *db)
{
    db_fail(db, DB_FAILED, "the connection is lost");
    db_disconnect(db, "a transaction has failed");
}

/* A write that is the first to meet a cut is taken to have been under way by then. */
static void begin(struct db *db, enum db_purpose purpose)
{
    struct session *session = session_of(db);

    session->writes = purpose != DB_READ;
    session->outbox.size = 0;
    session->is_open = (session->is_connected || !db->is_writer) &&
                       (session->writes || host_reaches_store(session->loop));
    if (session->is_open)
        db_begin_to(database_connection(), purpose, db->arena);
    else
        fail_link(db);
}

static void run(struct db *db, struct db_result *result, const char *sql,
                const struct db_value *values, size_t count)
{
    database.connection->backend->run(database.connection, result, sql, values, count);
    take_fault(db);
}

static bool scan(struct db *db, const char *sql, db_visitor *visit, void *context)
{
    db_scan(database.connection, sql, visit, context);
    take_fault(db);
    return db->fault == DB_FINE;
}

static void script(struct db *db, const char *sql)
{
    db_script(database.connection, sql);
    take_fault(db);
}

static void end(struct db *db)
{
    struct session *session = session_of(db);
    struct error error;

    if (!session->is_open)
        return;

    bool is_cut = session->writes &&
                  (!host_reaches_store(session->loop) || hazard_strikes(HAZARD_COMMIT_UNCONFIRMED));
    if (db->fault != DB_FINE || (is_cut && world_one_in(2)))
        db_fail(database.connection, DB_FAILED, "it is rolled back");

    bool has_committed = db_commit(database.connection, &error) == DB_FINE;
    CHECK(has_committed || is_cut || db->fault != DB_FINE);
    if (has_committed)
        publish(session);
    if (is_cut) {
        tally("cluster", has_committed ? "unknown_committed" : "unknown_undone");
        fail_link(db);
    }
}

static void release(struct db *db)
{
    struct session *session = session_of(db);

    db_disconnect(db, "it is closed");
    timer_free(session->bell);
    buffer_clear(&session->outbox);
    free(session);
}

struct db *db_postgres_open(const struct db_options *options, struct error *error)
{
    static const struct db_backend backend = {.is_shared = true,
                                              .begin = begin,
                                              .run = run,
                                              .scan = scan,
                                              .script = script,
                                              .end = end,
                                              .release = release};
    struct session *session = memory_new(1, sizeof *session);

    session->base = (struct db){.backend = &backend, .is_writer = options->is_writer};
    session->loop = host_running();
    STAILQ_INIT(&session->inbox);
    if (db_reconnect(&session->base, error))
        return &session->base;
    free(session);
    return NULL;
}

void db_tidy(struct db *db)
{
    (void)db;
}

/* Only the offline commands use these two. */

bool db_has_company(struct db *db)
{
    (void)db;
    UNREACHABLE();
}

void db_resume_keys(struct db *db)
{
    (void)db;
    UNREACHABLE();
}
