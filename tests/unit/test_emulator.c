/* The emulator's bounds on memory, and its safety on any input. Its behaviour is in tests/e2e. */
#include "unit.h"

#include <stdlib.h>

#include "emulator/atol/routes.h"
#include "emulator/atol/transcript.h"
#include "emulator/emulator.h"
#include "net/http_client.h"

static const char receipt[] =
    "{'type':'sell','clientInfo':{'emailOrPhone':'+79001234567','name':'Иван'},'items':["
    "{'type':'position','name':'Чай','price':1.5,'quantity':2,'amount':3,'measurementUnit':0,"
    "'tax':{'type':'vat22'},'agentInfo':{'agents':['another'],'payingAgent':{'phones':['+7']}},"
    "'industryInfo':[{'date':'2023.11.21'}],'imcParams':{'imcType':256,'imc':'MDEwNDYw',"
    "'itemEstimatedStatus':1,'imcModeProcessing':0,'itemFractionalAmount':'1/4'}},"
    "{'type':'userAttribute','name':'id','value':'A1'}],'taxes':[{'type':'vat22','sum':0.54}],"
    "'payments':[{'type':'cash','sum':3}]}";

/* One register with its queue, and no network. */
struct bench {
    struct rack rack;
    struct task_desk desk;
    struct spool spool;
    struct buffer body, reply;
};

static int set_up(void **state)
{
    struct bench *bench = *state = calloc(1, sizeof *bench);
    struct emulator_options options = emulator_defaults();
    struct error error;

    options.delay_ms = 0;
    options.seed = 1;
    bench->rack.shared = (struct till_shared){.loop = loop_new(), .shift_ms = options.shift_ms};
    assert_true(registrant_init(&bench->rack.shared.seller, &options, &error));
    rack_power_up(&bench->rack, &options, 1);
    spool_init(&bench->spool, bench->rack.tills, &bench->desk, 20000);
    return 0;
}

static int tear_down(void **state)
{
    struct bench *bench = *state;

    spool_clear(&bench->spool);
    task_clear_desk(&bench->desk);
    rack_power_down(&bench->rack);
    loop_free(bench->rack.shared.loop);
    buffer_clear(&bench->body);
    buffer_clear(&bench->reply);
    free(bench);
    return 0;
}

static void write_job(struct buffer *body, int uuid, const char *task)
{
    char *json = requote(task);

    body->size = 0;
    buffer_format(body, "{\"uuid\":\"%d\",\"request\":[%s]}", uuid, json);
    free(json);
}

/* Every answer must be JSON, whatever was asked. */
static int call(struct bench *bench, const char *method, const char *path)
{
    struct routes_call call = {method, path, &bench->spool, buffer_bytes(&bench->body)};
    struct json *json;
    struct error error;

    bench->reply.size = 0;

    int status = routes_answer(&bench->rack, &call, &bench->reply);
    if (!json_parse(buffer_bytes(&bench->reply), &json, &error))
        fail_msg("%s in %s", error.text, buffer_text(&bench->reply));
    json_free(json);
    return status;
}

static int post(struct bench *bench, int uuid, const char *task)
{
    write_job(&bench->body, uuid, task);
    return call(bench, "POST", "/api/v2/requests");
}

static int poll_job(struct bench *bench, int uuid)
{
    char path[64];

    TEXT_FORMAT(path, "/api/v2/requests/%d", uuid);
    return call(bench, "GET", path);
}

static void read_last(struct bench *bench, int uuid)
{
    char task[80];

    TEXT_FORMAT(task, "{'type':'getFnDocument','fiscalDocumentNumber':%u}",
                till_archive_last(&bench->rack.tills->archive));
    assert_int_equal(post(bench, uuid, task), 201);
    assert_int_equal(poll_job(bench, uuid), 200);
    assert_non_null(strstr(buffer_text(&bench->reply), "\"short\":false"));
}

static void test_the_oldest_jobs_are_forgotten(void **state)
{
    struct bench *bench = *state;

    for (int uuid = 1; uuid <= 1000; uuid++) {
        assert_int_equal(post(bench, uuid, receipt), 201);
        assert_true(bench->spool.bytes <= bench->spool.budget_bytes);
    }
    assert_int_equal(bench->rack.tills->counters.receipts, 1000);
    for (int uuid = 1; uuid <= 1000; uuid++)
        assert_int_equal(poll_job(bench, uuid), uuid > 1000 - bench->spool.remembered ? 200 : 404);
    assert_int_equal(post(bench, 950, receipt), 409);
    assert_int_equal(post(bench, 1, receipt), 201);
}

static void test_the_queue_has_a_limit(void **state)
{
    struct bench *bench = *state;

    bench->rack.tills->settings.offline = true;
    for (int uuid = 0; uuid < SPOOL_WAITING_MAX; uuid++)
        assert_int_equal(post(bench, uuid, "{'type':'getFnStatus'}"), 201);
    assert_int_equal(post(bench, -1, "{'type':'getFnStatus'}"), 503);
}

static void test_old_documents_decay_to_short_records(void **state)
{
    static const uint8_t tags[5000] = {1};
    static const size_t sizes[] = {10, 1000, sizeof tags};
    static const uint32_t kept[] = {TILL_ARCHIVE_FULL_MIN + 100, 40, TILL_ARCHIVE_FULL_MIN};

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct till_archive archive;

        till_archive_init(&archive, 40000);
        for (uint32_t number = 1; number <= 500; number++)
            till_archive_append(&archive,
                                &(struct archived_document){SHEET_CORRECTION, OPERATION_BUY_REFUND,
                                                            0, number, (INT64_C(1) << 48) - number,
                                                            bytes_of(tags, sizes[i])});
        for (uint32_t number = 1; number <= 500; number++) {
            struct archived_document entry = till_archive_read(&archive, number);

            assert_true(entry.kind == SHEET_CORRECTION && entry.operation == OPERATION_BUY_REFUND);
            assert_int_equal(entry.sign, number);
            assert_int_equal(entry.total_kopecks, (INT64_C(1) << 48) - number);
            assert_int_equal(entry.tags.size, number > 500 - kept[i] ? sizes[i] : 0);
        }
        till_archive_truncate(&archive, 3);
        till_archive_append(&archive, &(struct archived_document){.tags = bytes_of(tags, 7)});
        assert_int_equal(till_archive_read(&archive, 4).tags.size, 7);
        assert_int_equal(archive.bytes, 7);
        till_archive_clear(&archive);
    }
}

/* The first name grows a byte at a time, across the limit. */
static void test_a_document_may_fill_a_drives_limit_exactly(void **state)
{
    struct bench *bench = *state;
    const struct till_archive *archive = &bench->rack.tills->archive;
    struct buffer task = {0};
    size_t largest = 0;

    for (int length = 1; length <= 128; length++) {
        task.size = 0;
        buffer_add_text(&task, "{'type':'sell','payments':[],'items':[");
        for (int i = 0; i <= 192; i++)
            buffer_format(&task,
                          "%s{'type':'position','name':'%0*d','price':0,'quantity':1,'amount':0,"
                          "'measurementUnit':0,'tax':{'type':'none'}}",
                          i == 0 ? "" : ",",
                          i == 0     ? length
                          : i <= 100 ? 128
                                     : 121,
                          0);
        buffer_add_text(&task, "]}");
        assert_int_equal(post(bench, length, buffer_text(&task)), 201);
        largest = till_archive_read(archive, till_archive_last(archive)).tags.size;
    }
    assert_int_equal(largest, DRAFT_BYTES_MAX);
    assert_in_range(bench->rack.tills->counters.receipts, 1, 127);
    buffer_clear(&task);
}

static void mutate(struct faults *dice, struct buffer *text, const char *alphabet)
{
    for (int64_t count = 1 + faults_roll(dice, 2); count > 0; count--) {
        int64_t choice = faults_roll(dice, alphabet == NULL ? 256 : (int64_t)strlen(alphabet));

        text->data[faults_roll(dice, (int64_t)text->size)] =
            alphabet == NULL ? (uint8_t)choice : (uint8_t)alphabet[choice];
    }
}

static void test_any_json_is_answered(void **state)
{
    struct bench *bench = *state;
    struct faults dice = {.seed = 1};

    for (int uuid = 1000; uuid < 7000; uuid += 2) {
        write_job(&bench->body, uuid, receipt);
        mutate(&dice, &bench->body, "0123456789-e.a\"/");
        if (call(bench, "POST", "/api/v2/requests") == 201 && poll_job(bench, uuid) == 200)
            read_last(bench, -uuid);
    }
    assert_in_range(bench->rack.tills->counters.receipts, 10, 1500);
}

static void transcribe(const char *task, struct buffer *tags)
{
    char *text = requote(task);
    struct json *json;
    struct error error;
    struct refusal refusal;

    assert_true(json_parse(bytes_of_text(text), &json, &error));
    assert_true(transcript_write(json, grammar_receipt, FORMAT_12, tags, &(struct till_draft){0},
                                 &refusal));
    json_free(json);
    free(text);
}

static void test_any_tags_are_judged(void **state)
{
    struct bench *bench = *state;
    struct till *till = bench->rack.tills;
    struct faults dice = {.seed = 2};
    struct buffer valid = {0}, tags = {0};
    struct sheet sheet = {0};
    struct refusal refusal;

    transcribe(receipt, &valid);
    for (int round = 1; round <= 5000; round++) {
        tags.size = 0;
        buffer_add(&tags, valid.data, valid.size);
        mutate(&dice, &tags, NULL);

        struct till_draft draft = {SHEET_RECEIPT, OPERATION_SELL, .tags = buffer_bytes(&tags),
                                   .payment_count = 1, .payments = {{TENDER_CASH, 300}}};
        if (till_prepare(till, &draft, &sheet, &refusal)) {
            assert_in_range(till_sign(till, &sheet, 0).total_kopecks, 299, 300);
            read_last(bench, round);
        }
    }
    assert_in_range(till->counters.receipts, 10, 2500);
    buffer_clear(&sheet.tags);
    buffer_clear(&tags);
    buffer_clear(&valid);
}

static void on_timeout(void *loop, const struct http_result *result)
{
    assert_int_equal(result->outcome, HTTP_UNKNOWN);
    loop_stop(loop);
}

/* The sanitizer fails this if anything that is still under way is left behind. */
static void test_it_can_be_freed_in_mid_work(void **state)
{
    static const char *const faults[] = {"reply_silent=1", "request_late_silent=1"};
    struct loop *loop = loop_new();
    struct emulator_options options = emulator_defaults();
    struct buffer body = {0};
    struct error error;

    options.listen = "127.0.0.1:0";
    options.delay_ms = options.late_ms = HOUR_MS;

    struct emulator *emulator = emulator_new(loop, &options, &error);
    assert_non_null(emulator);
    options.listen = emulator_url(emulator) + strlen("http://");
    assert_null(emulator_new(loop, &options, &error));

    struct http_client *client = http_client_new(
        loop, &(struct http_client_options){emulator_url(emulator), .reply_bytes = 1000}, &error);
    for (int i = 0; i < 2; i++) {
        assert_true(emulator_set_fault(emulator, faults[i], &error));
        write_job(&body, i, receipt);
        http_client_call(client,
                         &(struct http_call){"POST", "/api/v2/requests", buffer_bytes(&body), 300},
                         on_timeout, loop);
        loop_run(loop);
    }
    assert_int_equal(emulator_counters(emulator).faults, 2);
    assert_int_equal(emulator_counters(emulator).documents, 0);
    emulator_free(emulator);
    http_client_free(client);
    buffer_clear(&body);
    loop_free(loop);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_the_oldest_jobs_are_forgotten, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_the_queue_has_a_limit, set_up, tear_down),
        cmocka_unit_test(test_old_documents_decay_to_short_records),
        cmocka_unit_test_setup_teardown(test_a_document_may_fill_a_drives_limit_exactly, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(test_any_json_is_answered, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_any_tags_are_judged, set_up, tear_down),
        cmocka_unit_test(test_it_can_be_freed_in_mid_work),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
