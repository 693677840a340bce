/*
 * Shtrih-M frames, from both sides. The first byte of the input chooses what gets the rest:
 *
 *   - the codec and the traces' masks, as raw bytes;
 *   - the emulator's socket, as raw bytes and as well-framed requests;
 *   - the driver, as a list of ways to spoil the true replies of an emulated register.
 *
 * The clock and TCP are defined here, so the linker leaves those of net/ out.
 */
#include "fuzz.h"

#include <stdlib.h>

#include "base/little.h"
#include "base/memory.h"
#include "drivers/atol/atol_trace.h"
#include "drivers/shtrih/shtrih.h"
#include "drivers/shtrih/shtrih_frame.h"
#include "drivers/shtrih/shtrih_session.h"
#include "emulator/shtrih/socket.h"
#include "fiscal/marker.h"

enum { TIMERS_MAX = 80, COMMANDS_MAX = 12, STEPS_MAX = 20000, ARCHIVE_BYTES = 4096 };

struct timer {
    loop_callback *callback; /* NULL while it is free */
    void *context;
    int64_t due_ms; /* 0 while it is stopped */
};

struct tcp_stream {
    const struct tcp_handler *handler;
    void *context;
    bool is_open;
};

static struct world {
    struct bytes input;
    int layer;
    int64_t now_ms;
    struct timer timers[TIMERS_MAX];
    struct tcp_stream *stream;
    struct buffer sent;
    struct till_shared shared;
    struct till till;
    struct socket socket;
    int replies;
    uint32_t reading;
} world;

static uint8_t take_byte(void)
{
    uint8_t byte = (uint8_t)little_at(world.input, 0, 1);

    world.input = little_after(world.input, 1);
    return byte;
}

static struct bytes take_bytes(void)
{
    size_t size = take_byte();
    struct bytes taken =
        bytes_of(world.input.data, size < world.input.size ? size : world.input.size);

    world.input = little_after(world.input, size);
    return taken;
}

/* In place of net/ */

int64_t loop_now_ms(struct loop *loop)
{
    (void)loop;
    return world.now_ms;
}

int64_t loop_wall_ms(struct loop *loop)
{
    return INT64_C(1798880400000) + loop_now_ms(loop);
}

struct timer *timer_new(struct loop *loop, loop_callback *callback, void *context)
{
    struct timer *timer = world.timers;

    (void)loop;
    while (timer->callback != NULL)
        CHECK(++timer < world.timers + TIMERS_MAX);
    *timer = (struct timer){callback, context};
    return timer;
}

void timer_free(struct timer *timer)
{
    if (timer != NULL)
        *timer = (struct timer){0};
}

void timer_start(struct timer *timer, int64_t delay_ms)
{
    timer->due_ms = world.now_ms + greater(delay_ms, 0);
}

void timer_stop(struct timer *timer)
{
    timer->due_ms = 0;
}

static bool fire_timer(void)
{
    struct timer *next = NULL;

    for (struct timer *timer = world.timers; timer < world.timers + TIMERS_MAX; timer++)
        if (timer->due_ms != 0 && (next == NULL || timer->due_ms < next->due_ms))
            next = timer;
    if (next == NULL)
        return false;
    world.now_ms = next->due_ms;
    next->due_ms = 0;
    next->callback(next->context);
    return true;
}

struct tcp_stream *tcp_connect(struct loop *loop, const struct tcp_address *address,
                               int64_t timeout_ms, const struct tcp_handler *handler, void *context)
{
    (void)loop, (void)address, (void)timeout_ms;
    CHECK(world.stream == NULL);
    world.stream = memory_new(1, sizeof *world.stream);
    *world.stream = (struct tcp_stream){handler, context};
    return world.stream;
}

void tcp_send(struct tcp_stream *stream, struct bytes data)
{
    CHECK(stream == world.stream && stream->is_open);
    buffer_add(&world.sent, data.data, data.size);
}

void tcp_free(struct tcp_stream *stream)
{
    if (stream != NULL) {
        world.stream = NULL;
        world.sent.size = 0;
    }
    free(stream);
}

/* The codec */

static void read_payload(struct bytes payload)
{
    struct shtrih_answer answer;
    struct buffer shown = {0};

    shtrih_command_show(&shown, payload, true);
    shtrih_command_show(&shown, payload, false);
    if (shtrih_command_read_answer(payload, &answer)) {
        CHECK(shtrih_command_fault(&answer).code == answer.error);
        (void)shtrih_drive_read(answer.data);
        (void)!shtrih_record_read(answer.data, &(struct document){0});
        (void)!shtrih_receipt_mark_passed(answer.data, &(struct fault){0});
    }
    buffer_clear(&shown);
}

static void read_frames(struct bytes wire)
{
    struct shtrih_reader reader = {world.layer};

    for (size_t i = 0; i < wire.size; i++)
        if (shtrih_frame_read(&reader, wire.data[i]) == SHTRIH_TOKEN_FRAME)
            read_payload(reader.payload);
    buffer_clear(&reader.frame);
}

static void try_codec(void)
{
    struct shtrih_reader reader = {world.layer};
    struct buffer wire = {0};

    read_frames(world.input);
    atol_trace_show(&wire, world.input);
    wire.size = 0;

    int32_t number = take_byte() * 0x101;
    struct bytes payload = take_bytes();
    read_payload(payload);
    shtrih_frame_put(&wire, world.layer, number, payload);
    for (size_t i = 0; i < wire.size; i++)
        CHECK(shtrih_frame_read(&reader, wire.data[i]) ==
              (i + 1 == wire.size ? SHTRIH_TOKEN_FRAME : SHTRIH_TOKEN_NONE));
    CHECK(bytes_equal(reader.payload, payload) && (world.layer == 1 || reader.number == number));
    buffer_clear(&reader.frame);
    buffer_clear(&wire);
}

/* The emulator */

static void try_emulator(void)
{
    struct buffer wire = {0};

    while (world.input.size > 0) {
        uint8_t choice = take_byte();
        struct bytes data = take_bytes();

        if (world.stream == NULL) {
            socket_accept(&world.socket, tcp_connect(NULL, NULL, 0, NULL, NULL));
            world.stream->is_open = true;
        }
        if (choice >= 0xC0)
            world.till.faults.of[choice % FAULT_NONE].armed++;
        wire.size = world.sent.size = 0;
        shtrih_frame_put(&wire, world.layer, (uint16_t)(world.socket.number + 1), data);
        socket_handler.on_data(&world.socket, choice == 1 ? data : buffer_bytes(&wire));
        if (choice == 2)
            (void)fire_timer();
        read_frames(buffer_bytes(&world.sent));
    }
    buffer_clear(&wire);
}

/* The driver */

static void on_reply(void *context, const struct reply *reply)
{
    const struct document *document = reply->document;

    (void)context;
    world.replies++;
    CHECK(reply->outcome == OUTCOME_DONE || reply->fault.text[0] != '\0');
    CHECK(reply->status == NULL ||
          (reply->status->serial[0] != '\0' && reply->status->inn[0] != '\0'));
    CHECK(document == NULL || fuzz_is_list(document->tags));
    if (world.reading != 0 && reply->outcome == OUTCOME_DONE)
        CHECK(document != NULL && document->attributes.number == world.reading &&
              (document->kind > DOCUMENT_CORRECTION ||
               document->is_short == (document->tags.size == 0)));
}

static void spoil(struct buffer *reply)
{
    uint8_t choice = take_byte();

    if (choice >= 0xC0 && reply->size > 0) {
        reply->data[(choice - 0xC0U) % reply->size] = take_byte();
    } else if (choice >= 0xB0) {
        reply->size = (size_t)lesser(take_byte(), (int64_t)reply->size);
    } else if (choice >= 0xA0) {
        struct bytes data = take_bytes();

        reply->size = (size_t)lesser(3, (int64_t)reply->size);
        buffer_add(reply, data.data, data.size);
    }
}

/* Appends the register's answer to what the driver has sent. */
static void answer(struct buffer *wire)
{
    struct shtrih_reader reader = {world.layer};
    struct buffer reply = {0};

    for (size_t i = 0; i < world.sent.size; i++) {
        uint8_t byte = world.sent.data[i];

        if (world.layer == 1 && !reader.is_inside && byte == SHTRIH_ENQ)
            buffer_add_byte(wire, SHTRIH_NAK);
        if (shtrih_frame_read(&reader, byte) != SHTRIH_TOKEN_FRAME)
            continue;
        if (reader.payload.size > 0)
            (void)machine_run(&world.socket.machine, reader.payload, 0, &reply);
        spoil(&reply);
        if (world.layer == 1)
            buffer_add_byte(wire, SHTRIH_ACK);
        shtrih_frame_put(
            wire, world.layer, (int32_t)greater(reader.number, 0),
            bytes_of(reply.data, (size_t)lesser((int64_t)reply.size, SHTRIH_PAYLOAD_MAX)));
    }
    world.sent.size = 0;
    buffer_clear(&reply);
    buffer_clear(&reader.frame);
}

static void step(void)
{
    struct tcp_stream *stream = world.stream;
    struct buffer wire = {0};

    if (stream != NULL && !stream->is_open) {
        stream->is_open = true;
        stream->handler->on_open(stream->context);
    } else if (stream != NULL && world.sent.size > 0) {
        answer(&wire);
        if (little_at(world.input, 0, 1) == 0x9F)
            spoil(&wire), spoil(&wire);
        if (little_at(world.input, 0, 1) == 0x9E && take_byte())
            stream->handler->on_end(stream->context, "the connection broke");
        else if (wire.size > 0)
            stream->handler->on_data(stream->context, buffer_bytes(&wire));
    } else {
        CHECK(fire_timer()); /* or the command would never end */
    }
    buffer_clear(&wire);
}

static void put_receipt(struct buffer *out, bool is_marked)
{
    struct buffer tags = {0};
    size_t item = tlv_open(&tags, TAG_ITEM);

    tlv_put(&tags, TAG_NAME, bytes_of_text("tea"));
    tlv_put_quantity(&tags, TAG_QUANTITY, 1000000);
    tlv_put_number(&tags, TAG_VAT_RATE, VAT_20);
    tlv_put_number(&tags, TAG_PAYMENT_METHOD, 4);
    tlv_put_number(&tags, TAG_PAYMENT_OBJECT, 1);
    if (is_marked) {
        tlv_put(&tags, TAG_MARK, bytes_of_text("code"));
        tlv_put_number(&tags, TAG_MARK_STATUS, 1);
    }
    CHECK(tlv_close(&tags, item));
    tlv_put_number(&tags, TAG_OPERATION, OPERATION_SELL);
    CHECK(marker_apply(out, buffer_bytes(&tags), (struct uuid){0}));
    buffer_clear(&tags);
}

static void start_command(struct link *link, uint8_t choice)
{
    void (*const plain[])(struct link *) = {shtrih_driver.status, shtrih_driver.open_shift,
                                            shtrih_driver.close_shift};
    struct uuid attempt = {{choice >> 7}};
    struct buffer receipt = {0};

    world.reading = choice % 8 == 7 ? 1U + choice / 8 % 5 : 0;
    put_receipt(&receipt, choice % 8 == 4);
    if (choice % 8 < COUNT_OF(plain))
        plain[choice % 8](link);
    else if (choice % 8 <= 5)
        shtrih_driver.form(link, attempt, buffer_bytes(&receipt), world.shared.seller.format);
    else if (world.reading == 0)
        shtrih_driver.fence(link, attempt);
    else
        shtrih_driver.read(link, world.reading);
    buffer_clear(&receipt);
}

static void try_driver(void)
{
    struct device_settings device = {"till",
                                     &shtrih_driver,
                                     "tcp://127.0.0.1",
                                     .timeout_ms = 1000,
                                     .link_layer = world.layer,
                                     .quiet_ms = 100};
    struct link *link = shtrih_driver.open(
        NULL, &(struct link_options){&device, NULL, "cashier", on_reply}, &(struct error){0});

    for (int i = 0; i < COMMANDS_MAX && world.input.size > 0; i++) {
        start_command(link, take_byte());
        CHECK(world.replies == i);
        for (int steps = 0; world.replies == i; steps++) {
            CHECK(steps < STEPS_MAX);
            step();
        }
    }
    shtrih_driver.close(link);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const trials[])(void) = {try_codec, try_emulator, try_driver, try_driver};

    world = (struct world){bytes_of(data, size), .now_ms = 1};

    uint8_t choice = take_byte();
    world.layer = choice & 4 ? 2 : 1;
    world.shared = (struct till_shared){
        .seller = {"1234567894", choice & 8 ? FORMAT_105 : FORMAT_12, 1, 1}, .shift_ms = HOUR_MS};
    world.till = (struct till){
        &world.shared, 1, 7778,
        .settings = {.late_ms = 10, .capacity = 1000, .days_left = 100, .prints = choice & 16}};
    till_init(&world.till, ARCHIVE_BYTES);
    socket_init(&world.socket, &world.till);

    trials[choice % COUNT_OF(trials)]();

    socket_clear(&world.socket);
    till_clear(&world.till);
    buffer_clear(&world.shared.report.tags);
    buffer_clear(&world.sent);
    return 0;
}
