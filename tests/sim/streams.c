/*
 * net/tcp.h on the virtual network. As over TCP, bytes arrive in order, unaltered, and in pieces of
 * any size. A connection may be refused, reset or go silent for good, and bytes may be held up;
 * those that are on their way outlive their sender. Listeners are told apart by their ports.
 */
#include <stdlib.h>
#include <sys/queue.h>

#include "base/memory.h"
#include "checker.h"
#include "clock.h"
#include "drivers/shtrih/shtrih_command.h"
#include "drivers/shtrih/shtrih_frame.h"
#include "hazard.h"
#include "host.h"
#include "net/tcp.h"
#include "plan.h"
#include "racks.h"
#include "tenure.h"
#include "world.h"

/* A receipt is this many times as many messages as over HTTP, and must not meet more hazards. */
enum { MESSAGES_PER_CALL = 6 };

enum segment_kind { SEGMENT_ACCEPT, SEGMENT_OPEN, SEGMENT_DATA, SEGMENT_END };

struct segment {
    STAILQ_ENTRY(segment) link;
    int64_t due_ms;
    enum segment_kind kind;
    size_t size;
    uint8_t data[];
};

struct tcp_stream {
    struct loop *loop;
    int port;
    const struct tcp_handler *handler; /* NULL until a listener has accepted it */
    void *context;
    struct tcp_stream *peer; /* NULL once nothing gets through */
    STAILQ_HEAD(, segment) inbox;
    struct timer *timer;
};

struct tcp_listener {
    LIST_ENTRY(tcp_listener) link;
    struct loop *loop;
    int port;
    tcp_acceptor *on_accept;
    const struct tcp_handler *handler;
    void *context;
};

static LIST_HEAD(, tcp_listener) listeners;

static struct tcp_listener *listener_on(int port)
{
    struct tcp_listener *listener = LIST_FIRST(&listeners);

    while (listener != NULL && listener->port != port)
        listener = LIST_NEXT(listener, link);
    return listener;
}

static void expect_next(struct tcp_stream *stream)
{
    if (!STAILQ_EMPTY(&stream->inbox))
        timer_start(stream->timer, STAILQ_FIRST(&stream->inbox)->due_ms - clock_now_ms());
}

static void post(struct tcp_stream *stream, enum segment_kind kind, int64_t delay_ms,
                 struct bytes data)
{
    struct segment *segment = memory_new(1, sizeof *segment + data.size);

    segment->kind = kind;
    segment->due_ms = clock_now_ms() + delay_ms;
    segment->size = data.size;
    memcpy(segment->data, data.data, data.size);
    STAILQ_INSERT_TAIL(&stream->inbox, segment, link);
    expect_next(stream);
}

static int64_t transit_ms(void)
{
    return world_between(0, plan->latency_ms / MESSAGES_PER_CALL);
}

static void post_end(struct tcp_stream *stream, int64_t delay_ms, const char *why)
{
    post(stream, SEGMENT_END, delay_ms, bytes_of(why, strlen(why) + 1));
}

static void part(struct tcp_stream *stream, bool is_told)
{
    if (stream->peer == NULL)
        return;
    if (is_told)
        post_end(stream->peer, transit_ms(), "the connection was reset");
    stream->peer = stream->peer->peer = NULL;
}

static void accept_stream(struct tcp_stream *stream)
{
    const struct tcp_listener *listener = listener_on(stream->port);

    if (listener == NULL) {
        tcp_free(stream);
        return;
    }
    stream->handler = listener->handler;
    stream->context = listener->context;
    if (stream->peer != NULL)
        post(stream->peer, SEGMENT_OPEN, transit_ms(), bytes_of("", 0));
    listener->on_accept(listener->context, stream);
}

static void on_due(void *context)
{
    struct tcp_stream *stream = context;
    struct segment *segment = STAILQ_FIRST(&stream->inbox);

    STAILQ_REMOVE_HEAD(&stream->inbox, link);
    expect_next(stream);
    switch (segment->kind) {
    case SEGMENT_ACCEPT:
        accept_stream(stream);
        break;
    case SEGMENT_OPEN:
        stream->handler->on_open(stream->context);
        break;
    case SEGMENT_DATA:
        stream->handler->on_data(stream->context, bytes_of(segment->data, segment->size));
        break;
    case SEGMENT_END:
        stream->handler->on_end(stream->context, (const char *)segment->data);
        break;
    }
    free(segment);
}

static struct tcp_stream *stream_new(struct loop *loop, int port)
{
    struct tcp_stream *stream = memory_new(1, sizeof *stream);

    *stream = (struct tcp_stream){loop, port, .timer = timer_new(loop, on_due, stream)};
    STAILQ_INIT(&stream->inbox);
    return stream;
}

struct tcp_stream *tcp_connect(struct loop *loop, const struct tcp_address *address,
                               int64_t timeout_ms, const struct tcp_handler *handler, void *context)
{
    struct tcp_stream *stream = stream_new(loop, address->port);
    const struct tcp_listener *listener = listener_on(address->port);

    stream->handler = handler;
    stream->context = context;
    TRACE("connecting to %d", address->port);
    if (listener == NULL || !host_reaches_slot(loop, plan_slot_on(address->port)) ||
        hazard_strikes(HAZARD_CALL_REFUSED)) {
        post_end(stream, world_one_in(2) ? timeout_ms : transit_ms(), "cannot connect");
        return stream;
    }
    stream->peer = stream_new(listener->loop, address->port);
    stream->peer->peer = stream;
    post(stream->peer, SEGMENT_ACCEPT, transit_ms(), bytes_of("", 0));
    return stream;
}

static void carry(struct tcp_stream *stream, struct bytes data, bool is_kvits)
{
    bool is_exposed = world_one_in(MESSAGES_PER_CALL);
    size_t first = world_one_in(4) ? (size_t)world_below((int64_t)data.size) : 0;
    int64_t delay_ms = transit_ms();

    if (first > 0)
        post(stream->peer, SEGMENT_DATA, delay_ms, bytes_of(data.data, first));
    if (is_exposed && hazard_strikes(is_kvits ? HAZARD_REQUEST_DROPPED : HAZARD_REPLY_DROPPED)) {
        bool is_reset = world_one_in(2);

        part(stream, is_reset);
        if (is_reset)
            post_end(stream, transit_ms(), "the connection was reset");
        return;
    }
    if (is_exposed && hazard_strikes(is_kvits ? HAZARD_REQUEST_DELAYED : HAZARD_REPLY_DELAYED))
        delay_ms = world_between(1, PLAN_STREAM_TIMEOUTS_MAX * plan->timeout_ms);
    post(stream->peer, SEGMENT_DATA, delay_ms, bytes_of(data.data + first, data.size - first));
}

/* A process outwaits its own late commands. Only the fence makes the next one do so too. */
static void may_orphan(const struct loop *sender, int slot, struct bytes payload)
{
    if (shtrih_command_take(&payload) != SHTRIH_CLOSE_RECEIPT ||
        !hazard_strikes(HAZARD_CLOSE_ORPHANED))
        return;
    racks_control(slot, "arm", "{\"request_late\":1}");
    host_kill_next(sender);
}

static void watch_frames(const struct loop *sender, int slot, struct bytes sent)
{
    struct shtrih_reader reader = {plan->racks[plan->slots[slot].rack].link};

    for (size_t i = 0; i < sent.size; i++) {
        if (shtrih_frame_read(&reader, sent.data[i]) != SHTRIH_TOKEN_FRAME)
            continue;
        checker_note_frame(slot, reader.payload);
        may_orphan(sender, slot, reader.payload);
    }
    buffer_clear(&reader.frame);
}

void tcp_send(struct tcp_stream *stream, struct bytes data)
{
    bool is_kvits = host_of(stream->loop) >= 0;
    int slot = plan_slot_on(stream->port);
    char hex[2 * 48 + 1];

    if (world_is_traced()) {
        hex_format(hex, bytes_of(data.data, (size_t)lesser((int64_t)data.size, sizeof hex / 2)));
        TRACE("%s %d: %s", is_kvits ? "to" : "from", stream->port, hex);
    }
    world_absorb(data);
    if (is_kvits) {
        tenure_note_send(host_of(stream->loop), slot);
        watch_frames(stream->loop, slot, data);
    }
    if (stream->peer != NULL && !host_reaches_slot((is_kvits ? stream : stream->peer)->loop, slot))
        part(stream, false);
    if (stream->peer != NULL)
        carry(stream, data, is_kvits);
    host_may_die(stream->loop, "killed_after_send");
}

void tcp_free(struct tcp_stream *stream)
{
    if (stream == NULL)
        return;
    part(stream, true);
    for (struct segment *segment = STAILQ_FIRST(&stream->inbox), *next; segment != NULL;
         segment = next) {
        next = STAILQ_NEXT(segment, link);
        free(segment);
    }
    timer_free(stream->timer);
    free(stream);
}

struct tcp_listener *tcp_listen(struct loop *loop, const char *address, tcp_acceptor *on_accept,
                                const struct tcp_handler *handler, void *context,
                                struct error *error)
{
    struct tcp_listener *listener = memory_new(1, sizeof *listener);
    int64_t port;

    (void)error;
    CHECK(text_to_integer(strrchr(address, ':') + 1, 1, UINT16_MAX, &port));
    CHECK(listener_on((int)port) == NULL);
    *listener = (struct tcp_listener){.loop = loop, (int)port, on_accept, handler, context};
    LIST_INSERT_HEAD(&listeners, listener, link);
    return listener;
}

void tcp_listener_free(struct tcp_listener *listener)
{
    if (listener != NULL)
        LIST_REMOVE(listener, link);
    free(listener);
}

int tcp_listener_port(const struct tcp_listener *listener)
{
    return listener->port;
}
