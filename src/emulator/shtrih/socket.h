/*
 * One register's network socket: both link layers, and the faults of the wire.
 *
 * It holds one connection, and a new one replaces the old. The first byte of a connection chooses
 * the link layer. A command that has been taken runs to its end whatever becomes of the connection.
 */
#pragma once

#include <sys/queue.h>

#include "emulator/rack.h"
#include "emulator/shtrih/machine.h"
#include "net/tcp.h"

/* Times are by loop_now_ms. */
struct socket {
    struct machine machine;
    enum darkness darkness;
    int64_t deaf_until_ms, away_until_ms;
    LIST_HEAD(, straggler) stragglers;
    int straggler_count;

    /* The connection. */
    struct tcp_stream *stream; /* or NULL */
    int layer;                 /* 0 until its first byte */
    bool is_in_frame, is_escaped;
    bool awaits_reply; /* it has asked for the command that is running, or about it */
    struct buffer frame, output;

    /* The command that is running, or the last. */
    struct timer *timer;
    bool is_busy;
    struct buffer request, reply; /* the second is empty when there is none to repeat */
    uint16_t number;
    int64_t work_ms;
    enum fault_kind fault;
};

extern const struct tcp_handler socket_handler;

/* A zeroed socket may accept connections once this has returned. */
void socket_init(struct socket *socket, struct till *till);
void socket_clear(struct socket *socket);

/* A tcp_acceptor. */
void socket_accept(void *context, struct tcp_stream *stream);

void socket_hang_up(struct socket *socket);
