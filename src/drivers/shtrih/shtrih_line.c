#include "drivers/shtrih/shtrih_line.h"

#include <stdlib.h>

#include "base/memory.h"
#include "drivers/shtrih/shtrih_frame.h"
#include "drivers/trace.h"
#include "net/tcp.h"

enum {
    GREETING_MS = 1000, /* a register may ignore a greeting; the next gets twice as long */
    DAMAGED_MAX = 3,
};

enum phase {
    PHASE_IDLE,
    PHASE_CONNECTING,
    PHASE_GREETING, /* ENQ or a ping has gone out */
    PHASE_DRAINING, /* link 1: the reply to an earlier request is coming */
    PHASE_SENT,
    PHASE_TAKEN, /* link 1: the request is acknowledged. On link 2 it is so at once */
    PHASE_ENDED, /* the callback is due */
};

struct shtrih_line {
    struct loop *loop;
    struct tcp_address address;
    int64_t timeout_ms;
    const int64_t *lease_until_ms; /* or NULL */
    struct trace trace;
    struct timer *timer;
    shtrih_callback *callback;
    void *context;

    struct tcp_stream *stream; /* or NULL */
    struct shtrih_reader reader;
    uint16_t number; /* link 2: of the register's last packet */
    struct buffer out;

    /* The request. */
    enum phase phase;
    struct buffer request, reply;
    int64_t deadline_ms, greeting_ms;
    int damaged_count;
    enum outcome outcome;
    char failure[256];
};

static void trace_payload(struct shtrih_line *line, struct bytes payload, int32_t number,
                          bool is_request)
{
    struct buffer text = {0};

    if (!trace_is_on(&line->trace))
        return;
    if (line->reader.layer == 2)
        buffer_format(&text, "#%d ", number);
    if (payload.size > 0)
        shtrih_command_show(&text, payload, is_request);
    trace_write(&line->trace, is_request ? '>' : '<', buffer_text(&text));
    buffer_clear(&text);
}

static void send_control(struct shtrih_line *line, uint8_t byte, const char *name)
{
    trace_write(&line->trace, '>', name);
    tcp_send(line->stream, bytes_of(&byte, 1));
}

static void send_frame(struct shtrih_line *line, int32_t number, struct bytes payload)
{
    line->out.size = 0;
    shtrih_frame_put(&line->out, line->reader.layer, number, payload);
    tcp_send(line->stream, buffer_bytes(&line->out));
}

static void disconnect(struct shtrih_line *line)
{
    tcp_free(line->stream);
    line->stream = NULL;
    line->reader.is_inside = false;
}

/* A request under way ends with it; one that has been answered keeps its answer. */
static void break_off(struct shtrih_line *line, const char *failure)
{
    trace_write(&line->trace, '!', failure);
    disconnect(line);
    if (line->phase == PHASE_IDLE || line->phase == PHASE_ENDED)
        return;
    line->outcome = line->phase >= PHASE_SENT ? OUTCOME_UNKNOWN : OUTCOME_NOT_SENT;
    line->phase = PHASE_ENDED;
    TEXT_COPY(line->failure, failure);
}

/* The last thing that an event does, since the callback may free the line. */
static void report(struct shtrih_line *line)
{
    struct shtrih_ending ending = {line->outcome, .failure = line->failure};

    if (line->phase != PHASE_ENDED)
        return;
    if (ending.outcome == OUTCOME_DONE)
        CHECK(shtrih_command_read_answer(buffer_bytes(&line->reply), &ending.answer));
    line->phase = PHASE_IDLE;
    timer_stop(line->timer);
    line->callback(line->context, &ending);
}

/* Every event that may lead to a write asks first. Another node may have the register by now. */
static bool has_lease(struct shtrih_line *line)
{
    if (line->lease_until_ms == NULL || loop_now_ms(line->loop) < *line->lease_until_ms)
        return true;
    break_off(line, "this node's lease has run out");
    if (line->phase == PHASE_ENDED)
        timer_start(line->timer, 0);
    return false;
}

static void set_deadline(struct shtrih_line *line)
{
    line->deadline_ms = loop_now_ms(line->loop) + line->timeout_ms;
    timer_start(line->timer, line->timeout_ms);
}

static int64_t left_ms(const struct shtrih_line *line)
{
    return line->deadline_ms - loop_now_ms(line->loop);
}

static void send_request(struct shtrih_line *line)
{
    int32_t number = (uint16_t)(line->number + 1);

    line->phase = line->reader.layer == 2 ? PHASE_TAKEN : PHASE_SENT;
    set_deadline(line);
    trace_payload(line, buffer_bytes(&line->request), number, true);
    send_frame(line, number, buffer_bytes(&line->request));
}

static void greet(void *context)
{
    struct shtrih_line *line = context;

    if (!has_lease(line))
        return;
    line->phase = PHASE_GREETING;
    timer_start(line->timer, lesser(line->greeting_ms, left_ms(line)));
    if (line->reader.layer == 1) {
        send_control(line, SHTRIH_ENQ, "ENQ");
    } else {
        trace_write(&line->trace, '>', "ping");
        send_frame(line, SHTRIH_PING, bytes_of("", 0));
    }
}

/* The right packet number does not prove that a reply is ours, so the command is compared too. */
static void take_reply(struct shtrih_line *line)
{
    struct bytes request = buffer_bytes(&line->request), reply = line->reader.payload;
    struct shtrih_answer answer;
    bool is_whole = shtrih_command_read_answer(reply, &answer);

    if (answer.command != shtrih_command_take(&request)) {
        break_off(line, "the register answered another command");
    } else if (!is_whole) {
        break_off(line, "the register's reply is cut short");
    } else {
        line->reply.size = 0;
        buffer_add(&line->reply, reply.data, reply.size);
        line->outcome = OUTCOME_DONE;
        line->phase = PHASE_ENDED;
    }
}

/* Returns false if the token has no place in this phase. */
static bool hear_link_1(struct shtrih_line *line, enum shtrih_token token)
{
    bool awaits_frame = line->phase == PHASE_TAKEN || line->phase == PHASE_DRAINING;

    if (token == SHTRIH_TOKEN_NAK && line->phase == PHASE_GREETING) {
        send_request(line);
    } else if (token == SHTRIH_TOKEN_ACK && line->phase == PHASE_GREETING) {
        line->phase = PHASE_DRAINING;
        timer_start(line->timer, left_ms(line));
    } else if (token == SHTRIH_TOKEN_ACK && line->phase == PHASE_SENT) {
        line->phase = PHASE_TAKEN;
    } else if (token == SHTRIH_TOKEN_FRAME && (awaits_frame || line->phase == PHASE_GREETING)) {
        send_control(line, SHTRIH_ACK, "ACK");
        if (line->phase == PHASE_TAKEN)
            take_reply(line);
        else if (line->phase == PHASE_DRAINING)
            greet(line);
    } else if (token == SHTRIH_TOKEN_DAMAGED && awaits_frame &&
               ++line->damaged_count <= DAMAGED_MAX) {
        /* This asks for the reply again, and runs nothing. */
        send_control(line, SHTRIH_NAK, "NAK");
        send_control(line, SHTRIH_ENQ, "ENQ");
        line->phase = line->phase == PHASE_TAKEN ? PHASE_SENT : PHASE_GREETING;
    } else {
        return false;
    }
    return true;
}

static bool hear_link_2(struct shtrih_line *line, enum shtrih_token token)
{
    int32_t number = line->reader.number;

    if (token != SHTRIH_TOKEN_FRAME || number == SHTRIH_PING)
        return false;
    if (line->phase == PHASE_GREETING) {
        line->number = (uint16_t)number;
        send_request(line);
    } else if (line->phase == PHASE_TAKEN && number == (uint16_t)(line->number + 1)) {
        line->number++;
        take_reply(line);
    } else {
        return number == line->number; /* the last reply, once more */
    }
    return true;
}

static void hear(struct shtrih_line *line, enum shtrih_token token)
{
    static const char *const names[] = {[SHTRIH_TOKEN_ACK] = "ACK",
                                        [SHTRIH_TOKEN_NAK] = "NAK",
                                        [SHTRIH_TOKEN_FRAME] = "a frame out of turn",
                                        [SHTRIH_TOKEN_DAMAGED] = "a damaged frame",
                                        [SHTRIH_TOKEN_NOISE] = "a stray byte"};
    int layer = line->reader.layer;
    char failure[96];

    if (token == SHTRIH_TOKEN_FRAME)
        trace_payload(line, line->reader.payload, line->reader.number, false);
    else
        trace_write(&line->trace, '<', names[token]);
    if (layer == 1 ? hear_link_1(line, token) : hear_link_2(line, token))
        return;
    TEXT_FORMAT(failure, "the register broke the rules of link %d with %s", layer, names[token]);
    break_off(line, failure);
}

static void time_out(struct shtrih_line *line)
{
    break_off(line, line->phase == PHASE_GREETING
                        ? "the register is silent; check that `link` is the one that it uses"
                        : "the register did not answer in time");
}

static void on_data(void *context, struct bytes data)
{
    struct shtrih_line *line = context;

    /* A process that was frozen must not go on with a receipt that has since been fenced. */
    if (has_lease(line) && line->phase != PHASE_IDLE && left_ms(line) < 0)
        time_out(line);
    for (size_t i = 0; i < data.size && line->stream != NULL; i++) {
        enum shtrih_token token = shtrih_frame_read(&line->reader, data.data[i]);

        if (token != SHTRIH_TOKEN_NONE)
            hear(line, token);
    }
    report(line);
}

static void on_end(void *line, const char *why)
{
    break_off(line, why);
    report(line);
}

static void dial(struct shtrih_line *line)
{
    static const struct tcp_handler handler = {greet, on_data, on_end};

    if (!has_lease(line))
        return;
    trace_write(&line->trace, '!', "connecting");
    disconnect(line);
    line->phase = PHASE_CONNECTING;
    timer_stop(line->timer);
    line->stream = tcp_connect(line->loop, &line->address, left_ms(line), &handler, line);
}

static void on_timer(void *context)
{
    struct shtrih_line *line = context;

    /* On the same connection, a late answer to the first greeting would be taken for the second's.
     */
    if (line->phase == PHASE_GREETING && left_ms(line) > 0) {
        line->greeting_ms *= 2;
        dial(line);
        return;
    }
    if (line->phase != PHASE_ENDED)
        time_out(line);
    report(line);
}

bool shtrih_line_is_connected(const struct shtrih_line *line)
{
    return line->stream != NULL && !line->reader.is_inside;
}

void shtrih_line_ask(struct shtrih_line *line, struct bytes request)
{
    CHECK(line->phase == PHASE_IDLE);
    line->request.size = 0;
    buffer_add(&line->request, request.data, request.size);
    line->damaged_count = 0;
    line->phase = PHASE_CONNECTING;
    if (!shtrih_line_is_connected(line)) {
        line->greeting_ms = GREETING_MS;
        set_deadline(line);
        dial(line);
    } else if (has_lease(line)) {
        send_request(line);
    }
}

struct shtrih_line *shtrih_line_new(struct loop *loop, const struct link_options *options,
                                    shtrih_callback *callback, void *context, struct error *error)
{
    const struct device_settings *device = options->device;
    struct shtrih_line *line = memory_new(1, sizeof *line);

    *line = (struct shtrih_line){.loop = loop,
                                 .timeout_ms = device->timeout_ms,
                                 .lease_until_ms = options->lease_until_ms,
                                 .timer = timer_new(loop, on_timer, line),
                                 .callback = callback,
                                 .context = context,
                                 .reader = {.layer = device->link_layer == 2 ? 2 : 1}};
    if (tcp_parse_url(device->url, SHTRIH_PORT, &line->address, error) &&
        trace_open(&line->trace, loop, options, error))
        return line;
    shtrih_line_free(line);
    return NULL;
}

void shtrih_line_free(struct shtrih_line *line)
{
    if (line == NULL)
        return;
    disconnect(line);
    trace_close(&line->trace);
    timer_free(line->timer);
    buffer_clear(&line->reader.frame);
    buffer_clear(&line->out);
    buffer_clear(&line->request);
    buffer_clear(&line->reply);
    free(line);
}
