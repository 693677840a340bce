/*
 * A thread that talks to one broker, and the two queues between it and the loop.
 *
 * The thread shares nothing else with its owner. So one that is stuck in a library can be left
 * behind, and frees what it has when it gets out.
 */
#pragma once

#include "base/log.h"
#include "brokers/broker.h"
#include "net/loop.h"

struct courier;

/* The first member of whatever crosses between the threads. */
struct packet {
    struct packet *next;
};

/* First in, first out. Zeroed, it is empty. */
struct packets {
    struct packet *first, *last;
};

void packets_add(struct packets *list, struct packet *packet);
void packets_move_all(struct packets *from, struct packets *to);

/* NULL if there is none. */
void *packets_take(struct packets *list);

/* On the loop's thread */

struct courier_options {
    const char *source, *subscription; /* one of the two names it in the log */
    const struct broker_settings *settings;
    void (*run)(struct courier *courier); /* the thread; it returns once courier_is_stopping */
    void (*release)(void *packet);        /* for those that are left over, on either thread */
    loop_callback *on_packets;
    void *context;
};

struct courier *courier_new(struct loop *loop, const struct courier_options *options);

/* Asks the thread to end, without waiting. There are no more callbacks. */
void courier_stop(struct courier *courier);

/* Waits for the thread until a second after it was first asked to end. */
void courier_free(struct courier *courier);

/* Both move whole lists. */
void courier_send(struct courier *courier, struct packets *packets);
void courier_collect(struct courier *courier, struct packets *packets);

/* On either thread */

struct broker_status courier_status(struct courier *courier);
const struct broker_settings *courier_settings(const struct courier *courier);
const char *courier_name(const struct courier *courier); /* source "orders" */
const struct log_fields *courier_fields(const struct courier *courier);
int64_t courier_now_ms(void);

/* On the courier's thread */

/* What was sent before the stop can be taken after this has turned true. */
bool courier_is_stopping(struct courier *courier);

void courier_take(struct courier *courier, struct packets *packets);
void courier_post(struct courier *courier, struct packets *packets);

enum { COURIER_TICK_MS = 250 };

/* Until something is sent, the stop comes, `socket` (or -1) is readable, or the time is up. */
void courier_wait(struct courier *courier, int socket, int64_t most_ms);

/* An eventfd that ends courier_wait, for a library to write to. */
int courier_bell(const struct courier *courier);

void courier_report(struct courier *courier, enum broker_state state);

/* `age_ms` is that of the oldest message, or 0 where the broker does not tell. */
void courier_report_lag(struct courier *courier, int64_t lag, int64_t age_ms);

/* Reports the broker down, and begins a rest that is longer each time. */
void courier_fail(struct courier *courier, const struct error *failure);

/* Waits as courier_wait does. False once the rest is over, or the stop has come. */
bool courier_rest(struct courier *courier);
