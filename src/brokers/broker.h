/*
 * Somebody else's server that carries messages: RabbitMQ, Kafka, or a table in a shop's database.
 *
 * Their client libraries block, so each connection has a thread of its own, and reconnects by
 * itself with backoff. Every function and callback of this folder's consumer.h and publisher.h
 * belongs to the loop's thread. No text that comes from here contains a password.
 */
#pragma once

#include "base/arena.h"
#include "base/text.h"

enum broker_kind { BROKER_AMQP, BROKER_KAFKA, BROKER_OUTBOX };

/* Plain data. Texts that do not apply are NULL. */
struct broker_settings {
    enum broker_kind kind;
    const char *address;         /* a URL, which may hold a password; for Kafka, HOST:PORT,… */
    const char *target;          /* the queue, exchange, topic or table */
    const char *group;           /* of Kafka's consumers */
    const char *user, *password; /* they override the URL's */
    const char *sasl;            /* Kafka's mechanism */
    bool has_tls;                /* for Kafka; the others say it in the URL */
    const char *ca_file;         /* NULL: the system's */
    const char *certificate_file, *key_file;
    int64_t timeout_ms; /* silence after which the connection counts as lost */
    int64_t poll_ms;    /* between looks at an empty outbox */
};

/* "amqp", "kafka" or "outbox". */
const char *broker_kind_name(enum broker_kind kind);

/* Whether `address` is well-formed. The error never quotes it. */
MUST_USE bool broker_check_address(const struct broker_settings *settings, struct error *error);

struct broker_settings broker_copy(struct arena *arena, const struct broker_settings *settings);
bool broker_equal(const struct broker_settings *a, const struct broker_settings *b);

enum broker_state {
    BROKER_CONNECTING, /* for the first time */
    BROKER_UP,
    BROKER_STANDBY, /* connected, but it leaves the work to other consumers */
    BROKER_DOWN,
};

struct broker_status {
    enum broker_state state;
    struct error failure; /* why it is down */
    int64_t lag;          /* messages that a consumer has yet to settle, or -1 if unknown */

    /*
     * For an outbox, by courier_now_ms: no row that is older waits. It is the time of the oldest
     * at the last look, or else of that look, and it stays when the connection is lost.
     */
    int64_t waiting_since_ms;
};

/* A look at a broker that changes nothing there. */
struct broker_probe {
    const struct broker_settings *settings;
    bool publishes; /* `target` is to be written to, not read */

    bool is_fit;
    struct error remark; /* why not; or else something worth knowing, or nothing */
};

/* Takes them all at once, and blocks until each has an answer or has timed out. */
void broker_probe_all(struct broker_probe *probes, size_t count);
