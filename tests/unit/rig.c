#include "rig.h"

#include <stdlib.h>

#include "fiscal/marker.h"
#include "notation.h"

enum { FENCES_MAX = 50 };

struct rig rig;

static void on_reply(void *context, const struct reply *reply)
{
    rig.replies++;
    rig.reply = *reply;
    if (reply->status != NULL) {
        rig.status = *reply->status;
        rig.reply.status = &rig.status;
    }
    if (reply->document != NULL) {
        rig.document = *reply->document;
        rig.document.tags = arena_copy(&rig.arena, rig.document.tags);
        rig.reply.document = &rig.document;
    }
    loop_stop(rig.loop);
}

void rig_reopen(void)
{
    struct error error;

    rig.driver->close(rig.link);
    rig.link =
        rig.driver->open(rig.loop,
                         &(struct link_options){&rig.device, rig.kind->unit, rig.cashier, on_reply,
                                                .lease_until_ms = &rig.lease_until_ms},
                         &error);
    if (rig.link == NULL)
        fail_msg("%s", error.text);
}

static void fit(const char *format)
{
    struct emulator_options options = emulator_defaults();
    struct error error;

    options.driver = rig.kind->driver;
    options.listen = "127.0.0.1:0";
    options.format = format;
    options.tax_systems = "osn,patent";
    options.delay_ms = 0;
    options.late_ms = RIG_LATE_MS;
    options.seed = 1;
    emulator_free(rig.emulator);
    rig.emulator = emulator_new(rig.loop, &options, &error);
    if (rig.emulator == NULL)
        fail_msg("%s", error.text);
    rig.device.url = arena_copy_text(&rig.arena, emulator_url(rig.emulator));
    rig_reopen();
}

void rig_refit(const char *format)
{
    fit(format);
    rig_open_shift();
}

int rig_set_up(void **state)
{
    const struct rig_kind *kind = *state;

    rig = (struct rig){kind, .lease_until_ms = INT64_MAX, .loop = loop_new(),
                       .driver = driver_find(kind->driver)};
    rig.device = (struct device_settings){"till", rig.driver, .timeout_ms = RIG_PATIENCE_MS,
                                          .link_layer = kind->link_layer, .quiet_ms = RIG_QUIET_MS};
    fit("1.2");
    return 0;
}

int rig_tear_down(void **state)
{
    rig.driver->close(rig.link);
    emulator_free(rig.emulator);
    loop_free(rig.loop);
    arena_clear(&rig.arena);
    return 0;
}

void rig_tell(const char *action, const char *body)
{
    char *json = requote(body);
    struct error error;
    bool is_done = emulator_control(rig.emulator, 0, action, json, &error);

    free(json);
    if (!is_done)
        fail_msg("%s: %s", action, error.text);
}

const struct reply *rig_await(void)
{
    assert_int_equal(rig.replies, 0); /* never from inside the call, and never a second */
    loop_run(rig.loop);
    assert_int_equal(rig.replies--, 1);
    assert_true(rig.reply.outcome == OUTCOME_DONE || rig.reply.fault.text[0] != '\0');
    return &rig.reply;
}

static void stop(void *loop)
{
    loop_stop(loop);
}

void rig_pause(int64_t for_ms)
{
    struct timer *timer = timer_new(rig.loop, stop, rig.loop);

    timer_start(timer, for_ms);
    loop_run(rig.loop);
    timer_free(timer);
    assert_int_equal(rig.replies, 0);
}

static void await_success(void)
{
    if (rig_await()->outcome != OUTCOME_DONE)
        fail_msg("%s", rig.reply.fault.text);
}

struct drive_status rig_status(void)
{
    rig.driver->status(rig.link);
    await_success();
    return *rig.reply.status;
}

void rig_open_shift(void)
{
    (void)rig_status();
    rig.driver->open_shift(rig.link);
    await_success();
    (void)rig_status();
}

const struct document *rig_read(uint32_t number)
{
    rig.driver->read(rig.link, number);
    await_success();
    assert_int_equal(rig.reply.document->attributes.number, number);
    return rig.reply.document;
}

void rig_fence(struct uuid attempt)
{
    for (int i = 0; i < FENCES_MAX; i++) {
        rig.driver->fence(rig.link, attempt);
        if (rig_await()->outcome == OUTCOME_DONE)
            return;
        rig_pause(RIG_LATE_MS / 3);
    }
    fail_msg("%s", rig.reply.fault.text);
}

struct bytes rig_sale(const char *item, const char *more)
{
    return notation_read(&rig.arena,
                         arena_format(&rig.arena,
                                      "1054=1 1008='b@example.com' 1020=30000 1081=30000 "
                                      "1059{1030='Чай' 1079=15000 1023=~2 1043=30000 1199=11 "
                                      "1214=4 1212=1 2108=0 1197='шт' %s} %s",
                                      item, more));
}

struct bytes rig_marked(struct bytes receipt, struct uuid id)
{
    struct buffer marked = {0};

    assert_true(marker_apply(&marked, receipt, id));
    receipt = arena_copy(&rig.arena, buffer_bytes(&marked));
    buffer_clear(&marked);
    return receipt;
}

const struct reply *rig_form(struct bytes receipt)
{
    rig.driver->form(rig.link, loop_random_uuid(rig.loop), receipt, rig.status.format);
    return rig_await();
}

int64_t rig_receipts(void)
{
    return emulator_counters(rig.emulator).receipts;
}
