/* A drive's health, as the emulator plays it and as the driver reads it. */
#include "unit.h"

#include <stdlib.h>

#include "base/json_read.h"
#include "drivers/atol/atol_status.h"
#include "drivers/driver.h"
#include "emulator/emulator.h"

enum { PATIENCE_MS = 20000 };

static struct {
    struct loop *loop;
    struct emulator *emulator;
    const struct driver *driver;
    struct link *link;
    struct reply reply;
    struct drive_status status;
    int64_t asked_s, answered_s; /* the true times around the last status */
} world;

static void on_reply(void *context, const struct reply *reply)
{
    world.reply = *reply;
    if (reply->status != NULL)
        world.status = *reply->status;
    loop_stop(world.loop);
}

static int set_up(void **state)
{
    struct emulator_options options = emulator_defaults();
    struct error error;

    options.listen = "127.0.0.1:0";
    options.delay_ms = 0;
    options.capacity = 1000;
    world.loop = loop_new();
    world.emulator = emulator_new(world.loop, &options, &error);
    world.driver = driver_find("atol");

    struct device_settings device = {"rack", world.driver, emulator_url(world.emulator),
                                     .timeout_ms = PATIENCE_MS};
    world.link = world.driver->open(
        world.loop, &(struct link_options){&device, "1", .callback = on_reply}, &error);
    return world.link == NULL;
}

static int tear_down(void **state)
{
    world.driver->close(world.link);
    emulator_free(world.emulator);
    loop_free(world.loop);
    return 0;
}

static struct drive_status ask(void)
{
    world.asked_s = loop_wall_ms(world.loop) / SECOND_MS;
    world.driver->status(world.link);
    loop_run(world.loop);
    world.answered_s = loop_wall_ms(world.loop) / SECOND_MS;
    assert_int_equal(world.reply.outcome, OUTCOME_DONE);
    return world.status;
}

/* The status once the action has been taken. */
static struct drive_status after(const char *action, const char *body)
{
    char *json = requote(body);
    struct error error;

    if (!emulator_control(world.emulator, 1, action, json, &error))
        fail_msg("%s: %s", action, error.text);
    free(json);
    return ask();
}

static bool opens_shift(void)
{
    world.driver->open_shift(world.link);
    loop_run(world.loop);
    assert_true(world.reply.outcome == OUTCOME_DONE || world.reply.fault.blame == BLAME_DRIVE);
    return world.reply.outcome == OUTCOME_DONE;
}

static void expect_time(int64_t told_s, int64_t offset_s)
{
    assert_in_range(told_s - offset_s, world.asked_s - 1, world.answered_s + 1);
}

static void a_drive_nears_its_expiry_and_passes_it(void **state)
{
    assert_int_equal(ask().warnings, 0);
    assert_int_equal(after("set", "{'days_left':30}").warnings, WARNING_REPLACE_SOON);
    assert_in_range(world.status.expires_s, world.asked_s + 29 * DAY_S,
                    world.answered_s + 30 * DAY_S);
    assert_true(after("set", "{'days_left':-5}").warnings & WARNING_REPLACE_NOW);
    assert_true(world.status.expires_s <= world.answered_s - 5 * DAY_S);
    assert_false(opens_shift());
}

static void a_drive_fills_up(void **state)
{
    assert_int_equal(after("fill", "{'last_number':989}").warnings, 0);
    assert_true(opens_shift());
    assert_int_equal(ask().warnings, WARNING_MEMORY);
    assert_int_equal(after("fill", "{'last_number':1001}").last_number, 1001);
    assert_false(opens_shift());
}

static void a_wrong_clock_shows_but_leaves_the_shift_its_length(void **state)
{
    assert_true(opens_shift());
    expect_time(ask().clock_s, 0);
    expect_time(after("set", "{'clock_skew_s':-7200}").clock_s, -7200);
    assert_in_range(world.status.shift_left_ms, 23 * HOUR_MS, 24 * HOUR_MS + SECOND_MS);

    after("set", "{'clock_skew_s':0,'clock_drift_ppm':100000000}");
    for (int64_t since_s = world.asked_s; world.status.clock_s < world.answered_s + 5; ask())
        assert_true(world.asked_s < since_s + PATIENCE_MS / SECOND_MS);
    expect_time(after("set", "{'clock_drift_ppm':0}").clock_s, 0);
}

static void a_backlog_grows_and_drains(void **state)
{
    assert_true(ask().ofd_backlog == 0 && world.status.ofd_oldest_s == 0);
    after("set", "{'ofd_silent_days':3}");
    assert_int_equal(after("fill", "{'last_number':51}").ofd_backlog, 50);
    assert_int_equal(world.status.warnings, WARNING_OFD_OVERDUE);
    expect_time(world.status.ofd_oldest_s, -3 * DAY_S);

    assert_int_equal(after("set", "{'ofd_silent_days':0,'ofd_confirm_ms':3600000}").ofd_backlog,
                     50);
    assert_int_equal(after("fill", "{'last_number':61}").ofd_backlog, 60);
    for (int64_t left = after("set", "{'ofd_confirm_ms':2}").ofd_backlog, since_s = world.asked_s;
         left > 0;) {
        assert_true(ask().ofd_backlog <= left && world.asked_s < since_s + PATIENCE_MS / SECOND_MS);
        left = world.status.ofd_backlog;
    }
    assert_int_equal(world.status.ofd_oldest_s, 0);
}

static void an_old_drive_comes_back_as_it_was(void **state)
{
    struct error error;

    assert_false(emulator_control(world.emulator, 1, "swap_back", "", &error));
    after("set", "{'ofd_silent_days':1,'days_left':0,'capacity':4}");
    struct drive_status old = after("fill", "{'last_number':4}"), new = after("swap", "");

    assert_string_not_equal(new.serial, old.serial);
    assert_true(new.last_number == 1 && new.warnings == 0 && new.ofd_backlog == 0);
    assert_true(opens_shift());

    struct drive_status back = after("swap_back", "");
    assert_string_equal(back.serial, old.serial);
    assert_true(back.last_number == 4 && back.ofd_backlog == 3 && back.shift == SHIFT_OPEN);
    assert_int_equal(back.warnings, WARNING_REPLACE_NOW | WARNING_REPLACE_SOON | WARNING_MEMORY);
    assert_string_equal(after("swap_back", "").serial, new.serial);
    assert_int_equal(world.status.last_number, 2);
    assert_string_not_equal(after("swap", "").serial, old.serial);
}

#define READY(result) "{'status':'ready','result':{" result "}},"
#define NEEDED(serial)                                                                             \
    "[" READY("'fnInfo':{'serial':'" serial "','ffdVersion':'1.2'}")                               \
        READY("'fnStatus':{'fiscalDocumentNumber':1}") READY("'shiftStatus':{'state':'closed'}")   \
            READY("'organization':{'vatin':'1234567894'}")
#define CLOCK(time) READY("'deviceStatus':{'currentDateTime':'" time "'}")
#define UNSUPPORTED "{'status':'error','error':{'code':501}}"

static bool read_results(const char *text, struct fault *fault)
{
    char *json = requote(text);
    struct json *results;
    struct error error;

    assert_true(json_parse(bytes_of_text(json), &results, &error));
    bool is_read = atol_status_read(results, &world.status, fault);
    json_free(results);
    free(json);
    return is_read;
}

static void a_register_that_tells_less_still_has_a_status(void **state)
{
    const struct drive_status *status = &world.status;
    struct fault fault;

    assert_true(
        read_results(NEEDED("1") CLOCK("2027-01-02T12:00:00+03:00") UNSUPPORTED "]", &fault));
    assert_true(status->clock_s == 1798880400 && status->ofd_backlog == -1);
    assert_true(read_results(NEEDED("1") UNSUPPORTED ",{'status':'interrupted'}]", &fault));
    assert_true(status->clock_s == 0 && status->ofd_backlog == -1);
    assert_true(read_results(NEEDED("1") CLOCK("2027-01-02T12:00:00")
                                 READY("'status':{'notSentCount':'7'}") "{}]",
                             &fault));
    assert_true(status->clock_s == 0 && status->ofd_backlog == 7 && status->ofd_oldest_s == 0);

    assert_false(read_results(NEEDED("") UNSUPPORTED "]", &fault));
    assert_non_null(strstr(fault.text, "serial number"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_drive_nears_its_expiry_and_passes_it, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_drive_fills_up, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_wrong_clock_shows_but_leaves_the_shift_its_length, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_backlog_grows_and_drains, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_old_drive_comes_back_as_it_was, set_up, tear_down),
        cmocka_unit_test(a_register_that_tells_less_still_has_a_status),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
