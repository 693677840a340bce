/*
 * kvit-textbook: the design that kvit is measured against, RabbitMQ and PostgreSQL with one
 * transaction for each step. docs/performance.md says how it is tuned.
 *
 * It has one thread, and once started never waits for an answer. Its HTTP and JSON are kvit's own,
 * so that the comparison is one of designs. It has no recovery code: any failure ends the process.
 */
#pragma once

#include <sys/queue.h>

#include "base/json_read.h"
#include "net/loop.h"

/* An external id is also the device's name for the job, which has at most 36 bytes. */
enum { ID_SIZE = 37 };

/* job.c */

/* Appends the ATOL job for a sale that kvit-load has made. */
void job_write(struct buffer *out, const struct json *command);

/* database.c */

enum statement {
    STATEMENT_ACCEPT,  /* id, job. No row if the id is known */
    STATEMENT_SEND,    /* id, slot. Gives the job, or no row if it has been sent before */
    STATEMENT_RESOLVE, /* id, the device's answer */
};

/* One transaction. The caller keeps it and its values until `done`, which follows the commit. */
struct step {
    enum statement statement;
    const char *values[2];
    void (*done)(struct step *step, const char *row); /* the first column, or NULL for no row */
    STAILQ_ENTRY(step) link;
};

/* Makes the tables, in a database that must be empty. */
struct database *database_open(struct loop *loop, const char *url, int64_t connections);
void database_run(struct database *database, struct step *step);

/* queues.c */

/* What a message says. */
struct ticket {
    int64_t slot;
    char id[ID_SIZE];
};

/* The caller keeps it until `confirmed`. */
struct publication {
    struct ticket ticket;
    void (*confirmed)(struct publication *publication);
    uint64_t tag;
    TAILQ_ENTRY(publication) link;
};

struct queues_options {
    const char *url;
    int64_t count;    /* a slot's tickets all go to one of them, and so keep their order */
    int64_t prefetch; /* of each */
    void (*deliver)(void *context, const struct ticket *ticket, uint64_t tag);
    void *context;
};

struct queues *queues_open(struct loop *loop, const struct queues_options *options);
void queues_publish(struct queues *queues, struct publication *publication);
void queues_acknowledge(struct queues *queues, uint64_t tag);
