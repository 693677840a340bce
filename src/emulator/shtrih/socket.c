#include "emulator/shtrih/socket.h"

#include <stdlib.h>

#include "base/little.h"
#include "base/memory.h"

enum { STX = 2, ENQ = 5, ACK = 6, NAK = 21, FILLER = 255 };
enum { FLAG = 143, ESC = 159, FLAG_AFTER_ESC = 129, ESC_AFTER_ESC = 131 };
enum { PACKET_BYTES_MAX = 1024, STRAGGLERS_MAX = 64 };

struct request {
    int layer;
    uint16_t number;
    struct bytes payload;
};

/* A request that is still on its way. */
struct straggler {
    LIST_ENTRY(straggler) link;
    struct socket *socket;
    struct timer *timer;
    struct request request;
    uint8_t bytes[];
};

static struct till *till_of(const struct socket *socket)
{
    return socket->machine.till;
}

static int64_t now_ms(const struct socket *socket)
{
    return machine_now_ms(&socket->machine);
}

/* Output */

/* Of `size` bytes in either direction, how many pass before the connection is cut. */
static size_t pass(struct socket *socket, size_t size)
{
    int64_t *cut_at = &till_of(socket)->settings.cut_at;

    if (*cut_at == 0)
        return size;

    size_t passed = (size_t)lesser((int64_t)size, *cut_at - 1);
    *cut_at = passed < size ? 0 : *cut_at - (int64_t)size;
    till_of(socket)->faults.of[FAULT_CUT].fired += passed < size;
    return passed;
}

static void drop_stream(struct socket *socket)
{
    tcp_free(socket->stream);
    socket->stream = NULL;
    socket->layer = 0;
    socket->is_in_frame = socket->awaits_reply = false;
}

static void flush(struct socket *socket)
{
    struct bytes output = buffer_bytes(&socket->output);

    socket->output.size = 0;
    if (socket->stream == NULL || output.size == 0)
        return;

    size_t size = pass(socket, output.size);
    if (size > 0)
        tcp_send(socket->stream, bytes_of(output.data, size));
    if (size < output.size)
        drop_stream(socket);
}

void socket_hang_up(struct socket *socket)
{
    flush(socket);
    drop_stream(socket);
}

static void put_control(struct socket *socket, uint8_t byte)
{
    buffer_add(&socket->output, (uint8_t[]){FILLER, byte}, 2);
}

static uint8_t lrc(struct bytes data)
{
    int sum = 0;

    while (data.size > 0)
        sum ^= data.data[--data.size];
    return (uint8_t)sum;
}

static int64_t crc(struct bytes data)
{
    int64_t sum = 0xFFFF;

    for (size_t bit = 0; bit < 8 * data.size; bit++) {
        bool is_set = ((sum >> 15 ^ data.data[bit / 8] >> (7 - bit % 8)) & 1) != 0;

        sum = (sum << 1 ^ (is_set ? 0x1021 : 0)) & 0xFFFF;
    }
    return sum;
}

static void put_reply(struct socket *socket, bool is_damaged)
{
    struct bytes reply = buffer_bytes(&socket->reply);
    struct buffer body = {0}, *out = &socket->output;
    bool is_packet = socket->layer == 2;

    little_put(&body, (int64_t)reply.size + (is_packet ? 2 : 0), is_packet ? 2 : 1);
    little_put(&body, socket->number, is_packet ? 2 : 0);
    buffer_add(&body, reply.data, reply.size);
    if (is_packet)
        little_put(&body, crc(buffer_bytes(&body)) + is_damaged, 2);
    else
        little_put(&body, lrc(buffer_bytes(&body)) + is_damaged, 1);

    buffer_add_byte(out, is_packet ? FLAG : STX);
    for (size_t i = 0; i < body.size; i++) {
        uint8_t byte = body.data[i];

        if (is_packet && (byte == FLAG || byte == ESC))
            buffer_add(out, (uint8_t[]){ESC, byte == ESC ? ESC_AFTER_ESC : FLAG_AFTER_ESC}, 2);
        else
            buffer_add_byte(out, byte);
    }
    buffer_clear(&body);
}

/* Commands */

static void restart(struct socket *socket)
{
    socket_hang_up(socket);
    machine_reset(&socket->machine);
    socket->reply.size = 0;
    socket->number = 0;
    socket->away_until_ms = now_ms(socket) + till_of(socket)->settings.late_ms;
}

static void finish(struct socket *socket)
{
    enum machine_aftermath aftermath = machine_run(&socket->machine, buffer_bytes(&socket->request),
                                                   socket->work_ms, &socket->reply);

    socket->is_busy = false;
    till_of(socket)->counters.busy_ms += socket->work_ms;
    if (aftermath == AFTERMATH_RESTART)
        restart(socket);
    else if (aftermath == AFTERMATH_HANG_UP || socket->fault == FAULT_REPLY_LOST)
        socket_hang_up(socket);
    else if (socket->awaits_reply)
        put_reply(socket, socket->fault == FAULT_REPLY_DAMAGED);
    socket->awaits_reply = false;
}

static void on_finished(void *socket)
{
    finish(socket);
    flush(socket);
}

static bool is_aimed_at(const struct socket *socket, struct bytes request)
{
    int64_t aimed = till_of(socket)->settings.aimed_command;
    unsigned code = machine_code(request);

    return aimed == 0 ? machine_closes_receipt(code) : code == aimed;
}

/* Answers ENQ, a ping, or a packet whose number is not the next. */
static void repeat_reply(struct socket *socket)
{
    if (socket->layer == 1)
        put_control(socket, socket->is_busy || socket->reply.size > 0 ? ACK : NAK);
    if (socket->is_busy)
        socket->awaits_reply = true;
    else if (socket->layer == 2 || socket->reply.size > 0)
        put_reply(socket, false);
}

/* A register that is working takes nothing. Its answers go to whoever is connected now. */
static void take(struct socket *socket, struct request request, enum fault_kind fault)
{
    struct till *till = till_of(socket);
    bool is_heard = socket->layer == request.layer;

    if (socket->is_busy && request.layer == 1)
        return;
    if (request.layer == 2 &&
        (socket->is_busy || request.number != (uint16_t)(socket->number + 1))) {
        if (is_heard)
            repeat_reply(socket);
        return;
    }
    if (is_heard && request.layer == 1)
        put_control(socket, ACK);
    if (request.layer == 2)
        socket->number = request.number;
    socket->request.size = socket->reply.size = 0;
    buffer_add(&socket->request, request.payload.data, request.payload.size);
    socket->fault = fault;
    socket->is_busy = true;
    socket->awaits_reply = is_heard && fault != FAULT_REPLY_SILENT;
    socket->work_ms = machine_duration_ms(&socket->machine, request.payload);

    bool is_stalled =
        faults_strike(&till->faults, FAULT_STALLED, is_aimed_at(socket, request.payload));
    if (socket->work_ms > 0 || is_stalled)
        timer_start(socket->timer, socket->work_ms + (is_stalled ? till->settings.late_ms : 0));
    else
        finish(socket);
}

/* Faults of the wire */

static bool is_away(const struct socket *socket)
{
    return socket->darkness >= DARKNESS_CLOSING || till_of(socket)->settings.disconnected ||
           now_ms(socket) < socket->away_until_ms;
}

static bool is_deaf(const struct socket *socket)
{
    return socket->darkness == DARKNESS_SILENT || till_of(socket)->settings.offline ||
           now_ms(socket) < socket->deaf_until_ms;
}

static void count_straggler(const struct straggler *straggler, int change)
{
    straggler->socket->straggler_count += change;
    if (machine_closes_receipt(machine_code(straggler->request.payload)))
        till_of(straggler->socket)->late_closes += change;
}

static void drop_straggler(struct straggler *straggler)
{
    LIST_REMOVE(straggler, link);
    count_straggler(straggler, -1);
    timer_free(straggler->timer);
    free(straggler);
}

static void on_arrival(void *context)
{
    struct straggler *straggler = context;
    struct socket *socket = straggler->socket;

    if (!is_away(socket) && !is_deaf(socket))
        take(socket, straggler->request, FAULT_NONE);
    flush(socket);
    drop_straggler(straggler);
}

static void deliver_late(struct socket *socket, struct request request)
{
    if (socket->straggler_count == STRAGGLERS_MAX)
        return;

    struct straggler *straggler = memory_new(1, sizeof *straggler + request.payload.size);
    request.payload.data = memcpy(straggler->bytes, request.payload.data, request.payload.size);
    straggler->socket = socket;
    straggler->request = request;
    straggler->timer = timer_new(till_of(socket)->shared->loop, on_arrival, straggler);
    timer_start(straggler->timer, till_of(socket)->settings.late_ms);
    LIST_INSERT_HEAD(&socket->stragglers, straggler, link);
    count_straggler(straggler, 1);
}

/* Somebody else has written a setting over the same link, and used up the next number. */
static void skip_number(struct socket *socket)
{
    socket->number++;
    socket->reply.size = 0;
    buffer_add(&socket->reply, (uint8_t[]){0x1E, ERROR_NONE}, 2);
}

static void on_request(struct socket *socket, struct request request)
{
    struct till *till = till_of(socket);
    bool is_aimed = is_aimed_at(socket, request.payload);
    enum fault_kind fault =
        faults_strike_one(&till->faults, FAULT_REQUEST_LOST, FAULT_REPLY_SILENT, is_aimed);

    till->counters.requests++;
    if (fault == FAULT_NONE)
        fault = faults_strike_one(
            &till->faults, FAULT_REPLY_DAMAGED,
            request.layer == 2 && !socket->is_busy ? FAULT_NUMBER_SKIPPED : FAULT_DEAF, is_aimed);
    if (faults_strike(&till->faults, FAULT_CUT, is_aimed)) {
        till->faults.of[FAULT_CUT].fired--; /* it counts when the byte comes */
        till->settings.cut_at = 1 + faults_roll(&till->faults, 64);
    }

    if (fault == FAULT_REQUEST_LATE || fault == FAULT_REQUEST_LATE_SILENT)
        deliver_late(socket, request);
    if (fault == FAULT_NUMBER_SKIPPED)
        skip_number(socket);
    if (fault == FAULT_DEAF)
        socket->deaf_until_ms = now_ms(socket) + till->settings.late_ms;
    else if (fault == FAULT_REQUEST_LOST || fault == FAULT_REQUEST_LATE)
        socket_hang_up(socket);
    else if (fault != FAULT_REQUEST_LATE_SILENT)
        take(socket, request, fault);
}

/* Input */

static void read_link_1(struct socket *socket, uint8_t byte)
{
    struct buffer *frame = &socket->frame;

    if (!socket->is_in_frame) {
        socket->is_in_frame = byte == STX;
        frame->size = 0;
        if (byte == ENQ)
            repeat_reply(socket);
        else if (byte == ACK)
            socket->reply.size = 0;
        return;
    }
    buffer_add_byte(frame, byte);
    if (frame->size != (size_t)frame->data[0] + 2)
        return;
    socket->is_in_frame = false;
    if (frame->data[0] > 0 && lrc(bytes_of(frame->data, frame->size - 1)) == byte)
        on_request(socket, (struct request){1, 0, bytes_of(frame->data + 1, frame->data[0])});
    else
        put_control(socket, NAK);
}

/* A damaged packet gets no answer. */
static void read_link_2(struct socket *socket, uint8_t byte)
{
    struct buffer *frame = &socket->frame;
    bool was_escaped = socket->is_escaped;

    socket->is_escaped = byte == ESC;
    if (byte == FLAG || frame->size == PACKET_BYTES_MAX) {
        socket->is_in_frame = byte == FLAG;
        frame->size = 0;
    }
    if (byte == FLAG || byte == ESC || !socket->is_in_frame)
        return;
    buffer_add_byte(frame, !was_escaped ? byte : byte == FLAG_AFTER_ESC ? FLAG : ESC);

    size_t size = 2 + (size_t)little_at(buffer_bytes(frame), 0, 2);
    if (frame->size != size + 2)
        return;
    socket->is_in_frame = false;

    struct bytes body = bytes_of(frame->data, size);
    if (size == 3 || crc(body) != little_at(buffer_bytes(frame), size, 2))
        return;
    if (size <= 4)
        repeat_reply(socket);
    else
        on_request(socket,
                   (struct request){2, (uint16_t)little_at(body, 2, 2), little_after(body, 4)});
}

static void on_data(void *context, struct bytes data)
{
    struct socket *socket = context;

    for (size_t i = 0; i < data.size && socket->stream != NULL; i++) {
        if (is_away(socket) || pass(socket, 1) == 0) {
            socket_hang_up(socket);
        } else if (!is_deaf(socket)) {
            if (socket->layer == 0)
                socket->layer = data.data[i] == FLAG ? 2 : 1;
            (socket->layer == 2 ? read_link_2 : read_link_1)(socket, data.data[i]);
        }
    }
    flush(socket);
}

static void on_end(void *socket, const char *why)
{
    (void)why;
    drop_stream(socket);
}

const struct tcp_handler socket_handler = {.on_data = on_data, .on_end = on_end};

void socket_accept(void *context, struct tcp_stream *stream)
{
    struct socket *socket = context;

    drop_stream(socket);
    socket->stream = stream;
}

void socket_init(struct socket *socket, struct till *till)
{
    socket->machine.till = till;
    socket->timer = timer_new(till->shared->loop, on_finished, socket);
}

void socket_clear(struct socket *socket)
{
    drop_stream(socket);
    for (struct straggler *late = LIST_FIRST(&socket->stragglers), *next; late != NULL;
         late = next) {
        next = LIST_NEXT(late, link);
        drop_straggler(late);
    }
    timer_free(socket->timer);
    machine_reset(&socket->machine);
    buffer_clear(&socket->frame);
    buffer_clear(&socket->output);
    buffer_clear(&socket->request);
    buffer_clear(&socket->reply);
}
