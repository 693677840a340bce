/* The driver's commands, each as a conversation with a scripted service on loopback. */
#include "unit.h"

#include <stdlib.h>

#include "base/json_read.h"
#include "drivers/driver.h"
#include "fiscal/marker.h"
#include "net/http_server.h"

enum { HANG_UP = -1, SILENCE = -2, LONG_MS = 20000, SHORT_MS = 900 };

struct step {
    const char *method;
    int status;
    const char *reply;
    const char *request_has; /* or NULL */
    bool repeats;            /* for as long as this method comes */
    bool ends_lease;
};

static struct {
    struct loop *loop;
    struct http_server *server;
    struct http_request *held;
    const struct driver *driver;
    struct link *link;
    const char *unit;
    const struct step *step;
    int64_t lease_until_ms;
    char job[37]; /* the uuid last posted or fenced */
    char url[64];

    struct reply reply;
    struct drive_status status;
    struct document document;
    struct marker marker;
} world;

static const struct uuid attempt = {{0x7b, 0x0c, 15}};

#define SCRIPT(...) (world.step = (const struct step[]){__VA_ARGS__, {NULL}})
#define ONE_TASK(members) "{'results':[{" members "}]}"
#define IS(status) ONE_TASK("'status':'" status "','error':{'code':0,'description':''}")
#define READY(result) ONE_TASK("'status':'ready','result':" result)
#define FAILS(status, code) ONE_TASK("'status':'" status "','error':{'code':" #code "}")
#define REFUSAL(text) "{'error':{'code':505,'description':'" text "'}}"
#define PARAMS                                                                                     \
    "'fiscalParams':{'fiscalDocumentNumber':42,'fiscalDocumentSign':'4234567890',"                 \
    "'fiscalDocumentDateTime':'2026-03-05T14:31:00+03:00','fiscalReceiptNumber':3,"                \
    "'shiftNumber':7,'fnNumber':'9999078900001234','total':150.00}"
#define SUCCESS READY("{" PARAMS ",'warnings':null}")
#define QR "'qr':'t=20260305T1431&s=150.00&fn=9999078900001234&i=42&fp=1234567890&n=1'"
#define MARKER "{'1085':'kvit','1086':'0123456789abcdef'}"

static void check_request(const struct step *step, struct http_request *request)
{
    struct bytes body = http_body(request);
    char path[80] = "/api/v2/requests";

    assert_string_equal(http_method(request), step->method);
    assert_true(text_equal(http_query_value(request, "deviceID"), world.unit));
    assert_string_equal(http_header(request, "Authorization"), "Basic dTpzZWNyZXQ=");
    if (text_equal(step->method, "POST")) {
        struct json *job;
        struct error error;

        assert_true(json_parse(body, &job, &error));
        TEXT_COPY(world.job, json_text(json_get(job, "uuid")));
        json_free(job);
    } else {
        TEXT_FORMAT(path, "/api/v2/requests/%s", world.job);
    }
    assert_string_equal(http_path(request), path);
    if (step->request_has != NULL) {
        char *part = requote(step->request_has);

        assert_non_null(memmem(body.data, body.size, part, strlen(part)));
        free(part);
    }
}

static void serve(void *context, struct http_request *request)
{
    if (world.step->repeats && !text_equal(world.step->method, http_method(request)))
        world.step++;

    const struct step *step = world.step;
    if (step->method == NULL)
        fail_msg("a %s after the script's end", http_method(request));
    check_request(step, request);
    world.step += !step->repeats;
    if (step->ends_lease)
        world.lease_until_ms = 0;
    if (step->status == HANG_UP) {
        http_hang_up(request);
    } else if (step->status == SILENCE) {
        world.held = request;
    } else {
        char *reply = requote(step->reply != NULL ? step->reply : "{}");

        http_reply(request, step->status, "application/json", bytes_of_text(reply));
        free(reply);
    }
}

static void on_reply(void *context, const struct reply *reply)
{
    world.reply = *reply;
    if (reply->status != NULL)
        world.status = *reply->status;
    if (reply->document != NULL) {
        world.document = *reply->document;
        world.marker = marker_find(reply->document->tags);
    }
    loop_stop(world.loop);
}

static void open_link(const char *unit, int64_t timeout_ms)
{
    struct device_settings device = {"rack", world.driver, world.url,
                                     "u",    "secret",     .timeout_ms = timeout_ms};
    struct error error;

    world.driver->close(world.link);
    world.unit = unit;
    world.lease_until_ms = INT64_MAX;
    world.link = world.driver->open(world.loop,
                                    &(struct link_options){&device, unit, .callback = on_reply,
                                                           .lease_until_ms = &world.lease_until_ms},
                                    &error);
    assert_non_null(world.link);
}

static int set_up(void **state)
{
    struct http_server_options options = {
        "127.0.0.1:0", .limits = {1 << 20, 8192, 16, LONG_MS, LONG_MS}, .handle = serve};
    struct error error;

    memset(&world, 0, sizeof world);
    world.loop = loop_new();
    world.server = http_server_new(world.loop, &options, &error);
    world.driver = driver_find("atol");
    TEXT_FORMAT(world.url, "http://127.0.0.1:%d", http_server_port(world.server));
    open_link("a b&c/é", LONG_MS);
    return 0;
}

static int tear_down(void **state)
{
    world.driver->close(world.link);
    if (world.held != NULL)
        http_hang_up(world.held);
    http_server_free(world.server);
    loop_free(world.loop);
    return 0;
}

/* Runs the command to its reply, which must come at the script's end. */
static void expect(enum outcome outcome, enum blame blame, int code)
{
    loop_run(world.loop);
    assert_null(world.step[world.step->repeats].method);
    assert_int_equal(world.reply.outcome, outcome);
    assert_int_equal(world.reply.fault.blame, blame);
    assert_int_equal(world.reply.fault.code, code);
    if (outcome != OUTCOME_DONE) {
        assert_true(world.reply.document == NULL && world.reply.status == NULL);
        assert_string_not_equal(world.reply.fault.text, "");
    }
}

static void expect_done(void)
{
    expect(OUTCOME_DONE, BLAME_LINK, 0);
}

static void form_with(enum tag extra)
{
    struct buffer receipt = {0};

    tlv_put_number(&receipt, TAG_OPERATION, OPERATION_SELL);
    tlv_put_number(&receipt, TAG_TOTAL, 15000);
    tlv_put_number(&receipt, (uint16_t)extra, 15000);
    world.driver->form(world.link, attempt, buffer_bytes(&receipt), FORMAT_12);
    buffer_clear(&receipt);
}

static void form(void)
{
    form_with(TAG_CASHLESS);
}

static void fence(void)
{
    TEXT_COPY(world.job, uuid_format(attempt).text);
    world.driver->fence(world.link, attempt);
}

/* A new link polls at once, and remembers nothing of the last case. */
static void form_and_get(const char *reply, enum outcome outcome, enum blame blame, int code)
{
    open_link(NULL, LONG_MS);
    SCRIPT({"POST", 201}, {"GET", 200, reply});
    form();
    expect(outcome, blame, code);
}

static void a_receipt_is_posted_once_and_polled_to_its_end(void **state)
{
    const struct attributes *told = &world.document.attributes;

    SCRIPT({"POST", 201, NULL, "'request':[{'type':'sell'"}, {"GET", 200, IS("wait")},
           {"GET", HANG_UP}, {"GET", 502, "<html>"}, {"GET", 200, "{'results':[]}"},
           {"GET", 200, "{'resu"}, {"GET", 200, IS("inProgress")}, {"GET", 200, SUCCESS});
    form();
    expect_done();
    assert_string_equal(world.job, uuid_format(attempt).text);
    assert_string_equal(document_qr(told).text,
                        "t=20260305T1431&s=150.00&fn=9999078900001234&i=42&fp=4234567890&n=0");
    assert_true(told->shift == 7 && told->number_in_shift == 3 && told->time.offset_s == 10800);
}

static void numbers_may_be_strings_and_strings_numbers(void **state)
{
    form_and_get(READY("{'fiscalParams':{'fiscalDocumentNumber':'42','fiscalDocumentSign':17,"
                       "'fiscalDocumentDateTime':'2026-03-05T14:31:00','fiscalReceiptNumber':'3',"
                       "'shiftNumber':7.0,'fnNumber':9999078900001235,'total':'0.30000000004'}}"),
                 OUTCOME_DONE, BLAME_LINK, 0);
    assert_string_equal(document_qr(&world.document.attributes).text,
                        "t=20260305T1431&s=0.30&fn=9999078900001235&i=42&fp=17&n=0");
}

static void only_a_complete_success_is_done(void **state)
{
    static const char *const keys[] = {"DocumentNumber", "DocumentSign", "DateTime", "total",
                                       "ReceiptNumber",  "shiftNumber",  "fnNumber"};

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        char reply[] = SUCCESS;

        *strstr(reply, keys[i]) = 'x';
        form_and_get(reply, OUTCOME_UNKNOWN, BLAME_LINK, 0);
    }
    form_and_get(IS("ready"), OUTCOME_UNKNOWN, BLAME_LINK, 0);
    form_and_get(READY("null"), OUTCOME_UNKNOWN, BLAME_LINK, 0);
    form_and_get(FAILS("canceled", 503), OUTCOME_UNKNOWN, BLAME_LINK, 0);
    form_and_get(READY("{" PARAMS ",'warnings':{'recovered':true}}"), OUTCOME_UNKNOWN, BLAME_LINK,
                 0);
    form_and_get(READY("{" PARAMS ",'warnings':{'nonFiscal':true}}"), OUTCOME_UNKNOWN, BLAME_DEVICE,
                 0);
}

static void an_error_is_blamed_by_its_code(void **state)
{
    form_and_get(FAILS("error", 66), OUTCOME_UNKNOWN, BLAME_CONTENT, 66);
    form_and_get(FAILS("error", 141), OUTCOME_UNKNOWN, BLAME_SHIFT, 141);
    form_and_get(FAILS("error", 120), OUTCOME_UNKNOWN, BLAME_DRIVE, 120);
    form_and_get(FAILS("error", 9999), OUTCOME_UNKNOWN, BLAME_DEVICE, 9999);
    form_and_get(FAILS("error", 2), OUTCOME_UNKNOWN, BLAME_LINK, 2);
    form_and_get(ONE_TASK("'status':'error'"), OUTCOME_UNKNOWN, BLAME_DEVICE, 0);
    form_and_get("{'results':[{'status':'error','error':{'code':409}},{'status':'interrupted'}]}",
                 OUTCOME_UNKNOWN, BLAME_CONTENT, 409);
    form_and_get(ONE_TASK("'status':'error','errorCode':'501',"
                          "'errorDescription':'bad (a@b.ru)  or +79000000000 in items[0]'"),
                 OUTCOME_UNKNOWN, BLAME_CONTENT, 501);
    assert_string_equal(world.reply.fault.text,
                        "the task was not understood: bad *** or *** in items[0]");
}

static void a_post_that_fails_is_not_repeated_or_blamed_on_the_receipt(void **state)
{
    static const struct {
        struct step step[2];
        enum blame blame;
        int code;
    } cases[] = {
        {{{"POST", HANG_UP}}, BLAME_LINK},
        {{{"POST", 500, "<html>secret"}}, BLAME_LINK},
        {{{"POST", 400, "{'error':{'code':501,'description':'no device'}}"}}, BLAME_DEVICE, 501},
        {{{"POST", 401, REFUSAL("secret is wrong")}}, BLAME_DEVICE},
        {{{"POST", 404, "<html>secret"}}, BLAME_DEVICE},
        {{{"POST", 409, REFUSAL("not connected")}}, BLAME_DEVICE, 505},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        world.step = cases[i].step;
        form();
        expect(OUTCOME_UNKNOWN, cases[i].blame, cases[i].code);
        assert_null(strstr(world.reply.fault.text, "secret"));
    }
    SCRIPT({"POST", 201}, {"GET", 404});
    form();
    expect(OUTCOME_UNKNOWN, BLAME_DEVICE, 0);
}

static void only_a_refused_connection_is_not_sent(void **state)
{
    world.step = &(const struct step){NULL};
    form_with(1999);
    expect(OUTCOME_UNKNOWN, BLAME_CONTENT, 0);

    http_server_free(world.server);
    world.server = NULL;
    form();
    expect(OUTCOME_NOT_SENT, BLAME_LINK, 0);
    fence();
    expect(OUTCOME_UNKNOWN, BLAME_LINK, 0);
}

static void a_job_that_was_blocked_is_never_trusted(void **state)
{
    SCRIPT({"POST", 201}, {"GET", 200, FAILS("blocked", 115)}, {"GET", 200, SUCCESS});
    form();
    expect(OUTCOME_UNKNOWN, BLAME_LINK, 0);
    SCRIPT({"GET", 200, SUCCESS});
    fence();
    expect_done();
    assert_null(world.reply.document);
    SCRIPT({"GET", 200, FAILS("error", 16)});
    fence();
    expect(OUTCOME_DONE, BLAME_DEVICE, 16);
}

static void printing_is_continued_when_it_stopped(void **state)
{
    SCRIPT({"POST", 201}, {"GET", 200, READY("{" PARAMS ",'warnings':{'notPrinted':true}}")},
           {"POST", HANG_UP, NULL, "[{'type':'continuePrint'}]"});
    form();
    expect_done();
    assert_int_equal(world.document.attributes.number, 42);
    assert_string_not_equal(world.job, uuid_format(attempt).text);

    SCRIPT({"POST", 201}, {"GET", 200, FAILS("error", 44)}, {"POST", 201, NULL, "continuePrint"});
    form();
    expect(OUTCOME_UNKNOWN, BLAME_DEVICE, 44);
}

static void nothing_is_sent_once_the_lease_has_run_out(void **state)
{
    SCRIPT({"POST", 201, .ends_lease = true});
    form();
    expect(OUTCOME_UNKNOWN, BLAME_LINK, 0);
    assert_non_null(strstr(world.reply.fault.text, "lease"));

    /* The fence neither deletes the job nor uses up its uuid. */
    open_link(NULL, LONG_MS);
    SCRIPT({"GET", 200, IS("wait"), .ends_lease = true});
    fence();
    expect(OUTCOME_UNKNOWN, BLAME_LINK, 0);
    open_link(NULL, LONG_MS);
    SCRIPT({"GET", 404, .ends_lease = true});
    fence();
    expect(OUTCOME_UNKNOWN, BLAME_LINK, 0);

    /* The receipt stands, and its printing is left to the next holder. */
    open_link(NULL, LONG_MS);
    SCRIPT({"POST", 201},
           {"GET", 200, READY("{" PARAMS ",'warnings':{'notPrinted':true}}"), .ends_lease = true});
    form();
    expect_done();
}

static void time_runs_out(void **state)
{
    open_link("1", SHORT_MS);
    SCRIPT({"POST", 201}, {"GET", 200, IS("wait"), .repeats = true});
    form();
    expect(OUTCOME_UNKNOWN, BLAME_LINK, 0);

    SCRIPT({"GET", 200, FAILS("blocked", 115), .repeats = true});
    fence();
    expect(OUTCOME_UNKNOWN, BLAME_DEVICE, 115);

    SCRIPT({"POST", 201}, {"GET", 200, IS("wait"), .repeats = true}, {"DELETE", 200});
    world.driver->status(world.link);
    expect(OUTCOME_UNKNOWN, BLAME_LINK, 0);
}

static void a_lost_poll_leaves_time_for_another(void **state)
{
    open_link("1", 2 * SHORT_MS);
    SCRIPT({"POST", 201}, {"GET", SILENCE}, {"GET", 200, SUCCESS});
    form();
    expect_done();
}

static void the_fence_reports_what_became_of_the_job(void **state)
{
    SCRIPT({"GET", 200, IS("inProgress")}, {"GET", 200, IS("newStatus")}, {"GET", 200, SUCCESS});
    fence();
    expect_done();
    assert_non_null(world.reply.document);
    assert_int_equal(world.document.attributes.number, 42);

    SCRIPT({"GET", 200, FAILS("error", 144)});
    fence();
    expect(OUTCOME_DONE, BLAME_CONTENT, 144);

    SCRIPT({"GET", 200, READY("{'fnStatus':{'fiscalDocumentNumber':41}}")});
    fence();
    expect_done();
    assert_null(world.reply.document);
}

static void the_fence_deletes_a_waiting_job_and_believes_only_its_status(void **state)
{
    SCRIPT({"GET", 200, IS("wait")}, {"DELETE", HANG_UP}, {"GET", 200, IS("wait")}, {"DELETE", 200},
           {"GET", 200, FAILS("canceled", 503)});
    fence();
    expect_done();
    assert_null(world.reply.document);

    for (int status = 405; status <= 409; status += 4) {
        SCRIPT({"GET", 200, IS("wait")}, {"DELETE", status, "<html>"},
               {"GET", 200, IS("inProgress")}, {"GET", 200, SUCCESS});
        fence();
        expect_done();
        assert_non_null(world.reply.document);
    }
}

static void the_fence_uses_up_a_uuid_that_the_service_has_not_seen(void **state)
{
    SCRIPT({"GET", 404, "<html>"}, {"POST", 201, NULL, "'request':[{'type':'getFnStatus'}]"});
    fence();
    expect_done();
    assert_string_equal(world.job, uuid_format(attempt).text);

    /* The attempt arrives between the two. */
    SCRIPT({"GET", 404}, {"POST", 409}, {"GET", 200, IS("inProgress")}, {"GET", 200, SUCCESS});
    fence();
    expect_done();
    assert_non_null(world.reply.document);
}

static void the_fence_fails_where_it_cannot_be_sure(void **state)
{
    SCRIPT({"GET", 404}, {"POST", 409, REFUSAL("not connected")}, {"GET", 404});
    fence();
    expect(OUTCOME_UNKNOWN, BLAME_DEVICE, 505);
    assert_non_null(strstr(world.reply.fault.text, "not connected"));

    SCRIPT({"GET", 404}, {"POST", 404, REFUSAL("no such device")});
    fence();
    expect(OUTCOME_UNKNOWN, BLAME_DEVICE, 505);

    SCRIPT({"GET", 404}, {"POST", HANG_UP});
    fence();
    expect(OUTCOME_UNKNOWN, BLAME_LINK, 0);

    SCRIPT({"GET", 404}, {"POST", 200, "<html>"}, {"GET", 404});
    fence();
    expect(OUTCOME_UNKNOWN, BLAME_LINK, 0);

    SCRIPT({"GET", 401});
    fence();
    expect(OUTCOME_UNKNOWN, BLAME_DEVICE, 0);
}

static void shifts_are_reported_without_paper(void **state)
{
    SCRIPT({"POST", 201, NULL, "{'type':'openShift','electronically':true,'operator':{'name':'А"},
           {"GET", 200, IS("ready")});
    world.driver->open_shift(world.link);
    expect_done();

    SCRIPT({"POST", 201, NULL, "'closeShift'"}, {"GET", 200, FAILS("error", 73)});
    world.driver->close_shift(world.link);
    expect(OUTCOME_UNKNOWN, BLAME_SHIFT, 73);

    SCRIPT({"POST", 201}, {"GET", 200, FAILS("error", 501)});
    world.driver->close_shift(world.link);
    expect(OUTCOME_UNKNOWN, BLAME_DEVICE, 501);
}

static const char whole_status[] =
    "{'results':[{'status':'ready','result':{'fnInfo':{'serial':'9999078900001234',"
    "'ffdVersion':'1.2','livePhase':'fiscalMode','validityDate':'2028-01-01T03:00:00+03:00',"
    "'warnings':{'resourceExhausted':true,'criticalError':false}}}},"
    "{'status':'ready','result':{'fnStatus':{'fiscalDocumentNumber':41,"
    "'warnings':{'ofdTimeout':true}}}},"
    "{'status':'ready','result':{'shiftStatus':{'state':'opened','number':7,"
    "'expiredTime':'2027-01-02T12:00:00+03:00'}}},"
    "{'status':'ready','result':{'organization':{'vatin':'1234567894  '},'ofd':{'vatin':"
    "'7704211201'},'device':{'registrationNumber':'0000000001000001    ','fnsUrl':'nalog.ru'}}},"
    "{'status':'ready','result':{'deviceStatus':{'currentDateTime':'2027-01-02T08:00:00Z'}}}]}";

/* Asks for the status of a register whose reply has `part` replaced. */
static void status_with(const char *part, const char *replacement, enum outcome outcome)
{
    const char *place = strstr(whole_status, part);
    char reply[2 * sizeof whole_status];

    TEXT_FORMAT(reply, "%.*s%s%s", (int)(place - whole_status), whole_status, replacement,
                place + strlen(part));
    SCRIPT({"POST", 201, NULL, "{'type':'ofdExchangeStatus'}]"}, {"GET", 200, reply});
    world.driver->status(world.link);
    expect(outcome, BLAME_LINK, 0);
}

static void the_status_is_read_in_each_of_its_shapes(void **state)
{
    const struct drive_status *status = &world.status;

    status_with("", "", OUTCOME_DONE);
    assert_string_equal(status->serial, "9999078900001234");
    assert_string_equal(status->inn, "1234567894");
    assert_string_equal(status->ofd_inn, "7704211201");
    assert_string_equal(status->registration, "0000000001000001");
    assert_string_equal(status->fns_site, "nalog.ru");
    assert_true(status->format == FORMAT_12 && status->last_number == 41);
    assert_true(status->shift == SHIFT_OPEN && status->shift_number == 7);
    assert_int_equal(status->shift_left_ms, HOUR_MS);
    assert_int_equal(status->expires_s, 1830297600);
    assert_int_equal(status->warnings, WARNING_REPLACE_SOON | WARNING_OFD_OVERDUE);

    status_with("'1.2'", "'1.1'", OUTCOME_DONE);
    assert_int_equal(status->format, FORMAT_105);
    status_with("'1.2'", "1.05", OUTCOME_DONE);
    assert_int_equal(status->format, FORMAT_105);
    status_with("'1234567894  '", "'001234567894'", OUTCOME_DONE);
    assert_string_equal(status->inn, "1234567894");
    status_with("'1234567894  '", "274062111", OUTCOME_DONE);
    assert_string_equal(status->inn, "0274062111");
    status_with("'1234567894  '", "'027406211100'", OUTCOME_DONE);
    assert_string_equal(status->inn, "027406211100");
    status_with("fiscalMode", "postFiscalMode", OUTCOME_DONE);
    assert_true(status->warnings & WARNING_CRITICAL);
    status_with("opened", "expired", OUTCOME_DONE);
    assert_int_equal(status->shift, SHIFT_EXPIRED);
    status_with("'ready','result':{'deviceStatus'", "'error','result':{'x'", OUTCOME_DONE);
    assert_int_equal(status->shift_left_ms, -1);
    status_with("2027-01-02T12", "1970-01-01T03", OUTCOME_DONE);
    assert_int_equal(status->shift_left_ms, -1);
}

static void what_the_status_lacks_is_not_guessed(void **state)
{
    status_with("'9999078900001234'", "''", OUTCOME_UNKNOWN);
    status_with("'9999078900001234'", "'99990789000012345'", OUTCOME_UNKNOWN);
    status_with(":41", ":null", OUTCOME_UNKNOWN);
    status_with(":41", ":-1", OUTCOME_UNKNOWN);
    status_with(":41", ":4294967296", OUTCOME_UNKNOWN);
    status_with("'1234567894  '", "'            '", OUTCOME_UNKNOWN);
    status_with("'1234567894  '", "'123456789'", OUTCOME_UNKNOWN);
    status_with("'1.2'", "'unknown'", OUTCOME_UNKNOWN);
    status_with("opened", "ajar", OUTCOME_UNKNOWN);

    SCRIPT({"POST", 201}, {"GET", 200, FAILS("error", 166)});
    world.driver->status(world.link);
    expect(OUTCOME_UNKNOWN, BLAME_DRIVE, 166);
}

static void read_42(const char *type, const char *members, enum outcome outcome)
{
    char reply[1024];

    TEXT_FORMAT(reply, READY("{'documentTLV':{'fiscalDocumentType':'%s',%s}}"), type, members);
    SCRIPT({"POST", 201, NULL, "[{'type':'getFnDocument','fiscalDocumentNumber':42}]"},
           {"GET", 200, reply});
    world.driver->read(world.link, 42);
    expect(outcome, BLAME_LINK, 0);
}

static void a_read_that_fails_gives_no_document(void **state)
{
    read_42("openShift", "'1040':41", OUTCOME_UNKNOWN);
    SCRIPT({"POST", 201}, {"GET", 200, READY("null")});
    world.driver->read(world.link, 42);
    expect(OUTCOME_UNKNOWN, BLAME_LINK, 0);
    SCRIPT({"POST", 201}, {"GET", 200, FAILS("error", 123)});
    world.driver->read(world.link, 42);
    expect(OUTCOME_UNKNOWN, BLAME_DEVICE, 123);
}

static void close_and_look(void *context, const struct reply *reply)
{
    world.driver->close(world.link);
    world.link = NULL;
    on_reply(context, reply);
}

static void the_callback_may_close_the_link(void **state)
{
    struct device_settings device = {"rack", world.driver, world.url,
                                     "u",    "secret",     .timeout_ms = LONG_MS};
    struct link_options options = {&device, world.unit, .callback = close_and_look};
    struct error error;

    world.driver->close(world.link);
    world.link = world.driver->open(world.loop, &options, &error);
    read_42("receipt", "'1084':" MARKER "," QR, OUTCOME_DONE);
    assert_string_equal(world.marker.text, "0123456789abcdef");

    device.url = "ftp://127.0.0.1";
    assert_null(world.driver->open(world.loop, &options, &error));
    assert_null(driver_find("no such driver"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_receipt_is_posted_once_and_polled_to_its_end),
        TEST(numbers_may_be_strings_and_strings_numbers),
        TEST(only_a_complete_success_is_done),
        TEST(an_error_is_blamed_by_its_code),
        TEST(a_post_that_fails_is_not_repeated_or_blamed_on_the_receipt),
        TEST(only_a_refused_connection_is_not_sent),
        TEST(a_job_that_was_blocked_is_never_trusted),
        TEST(printing_is_continued_when_it_stopped),
        TEST(nothing_is_sent_once_the_lease_has_run_out),
        TEST(time_runs_out),
        TEST(a_lost_poll_leaves_time_for_another),
        TEST(the_fence_reports_what_became_of_the_job),
        TEST(the_fence_deletes_a_waiting_job_and_believes_only_its_status),
        TEST(the_fence_uses_up_a_uuid_that_the_service_has_not_seen),
        TEST(the_fence_fails_where_it_cannot_be_sure),
        TEST(shifts_are_reported_without_paper),
        TEST(the_status_is_read_in_each_of_its_shapes),
        TEST(what_the_status_lacks_is_not_guessed),
        TEST(a_read_that_fails_gives_no_document),
        TEST(the_callback_may_close_the_link),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
