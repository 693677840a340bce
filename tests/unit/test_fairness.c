/* One account's flood, and what becomes of the others' receipts. No test here depends on time. */
#include "unit.h"

#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#include "intake/intake.h"
#include "intake/shared_limit.h"
#include "store/enrol.h"
#include "store/job_lanes.h"

static const struct job_kind intake_kind = {.rank = RANK_ACCEPT}, turn_kind = {.rank = RANK_TURN};
static const struct job_kind query_kind = {.is_query = true};

static void lanes_take_turns_by_weight_and_keep_their_own_order(void **state)
{
    enum { BATCHES = 4, BATCH = 1000, SINGLES = BATCHES * BATCH };
    static struct job jobs[BATCHES + SINGLES];
    struct job *expected[] = {jobs, jobs + BATCHES};
    struct job_lanes lanes = {0};
    int64_t lead = 0;

    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        jobs[i] = (struct job){.account = i < BATCHES ? "batches" : "singles",
                               .kind = &intake_kind,
                               .weight = i < BATCHES ? BATCH : 1};
        job_lanes_add(&lanes, &jobs[i]);
    }
    while (!job_lanes_are_empty(&lanes)) {
        for (struct job *job = job_lanes_take(&lanes, 256); job != NULL; job = job->next) {
            assert_ptr_equal(job, expected[job->weight == 1]++);
            lead += job->weight == 1 ? -1 : BATCH;
            assert_true(lead > -BATCH / 10 && lead < BATCH + BATCH / 10);
        }
    }
    assert_ptr_equal(expected[0], jobs + BATCHES);
    assert_ptr_equal(expected[1], jobs + COUNT_OF(jobs));
}

static void results_overtake_intake_and_queries_go_one_by_one(void **state)
{
    struct job first = {.kind = &intake_kind, .weight = 300}, second = first;
    struct job result = {.kind = &turn_kind}, query = {.kind = &query_kind}, next = query;
    struct job_lanes lanes = {0};

    job_lanes_add(&lanes, &first);
    job_lanes_add(&lanes, &second);
    job_lanes_add(&lanes, &result);
    assert_true(job_lanes_take(&lanes, 256) == &result && result.next == &first &&
                first.next == NULL);
    assert_ptr_equal(job_lanes_take(&lanes, 256), &second);

    job_lanes_add(&lanes, &query);
    job_lanes_add(&lanes, &next);
    assert_true(job_lanes_take(&lanes, 1) == &query && query.next == NULL);
    assert_true(job_lanes_take(&lanes, 1) == &next && job_lanes_are_empty(&lanes));
}

static void a_beat_overtakes_a_fleet_that_no_one_commit_takes_whole(void **state)
{
    static const struct job_kind beat_kind = {.rank = RANK_OTHER};
    static struct job turns[SLOT_JOBS_MAX + 1];
    struct job beat = {.kind = &beat_kind};
    struct job_lanes lanes = {0};

    for (size_t i = 0; i < COUNT_OF(turns); i++) {
        turns[i].kind = &turn_kind;
        job_lanes_add(&lanes, &turns[i]);
    }
    job_lanes_add(&lanes, &beat);
    assert_true(job_lanes_take(&lanes, 256) == &beat && beat.next == turns);
    assert_true(turns[SLOT_JOBS_MAX - 1].next == NULL && !job_lanes_are_empty(&lanes));
    assert_true(job_lanes_take(&lanes, 256) == &turns[SLOT_JOBS_MAX] &&
                job_lanes_are_empty(&lanes));
}

static void a_shared_limit_is_bounded_however_many_share_it(void **state)
{
    struct shared_limit shared = {0};
    int64_t own[1000] = {0};

    for (size_t i = 0; i < COUNT_OF(own); i++)
        while (shared_limit_admits(&shared, own[i], 600))
            shared_limit_add(&shared, &own[i], 1);
    assert_true(own[0] == 600 && own[1] == 300 && own[2] == 200 && shared.held == 1200);
    for (size_t i = 0; i < COUNT_OF(own); i++)
        shared_limit_add(&shared, &own[i], -own[i]);
    assert_true(shared.held == 0 && shared.holders == 0);
}

/* The real intake and store, with the writer stopped while the receipts pile up. */

struct shop {
    struct account account;
    struct caller caller;
    size_t created, refused;
    const struct shop *rival;
    size_t rival_created; /* when this one was last answered */
};

struct stopper {
    struct job job;
    sem_t has_stopped, may_go;
};

static void stop_writer(struct commit *commit, struct job *job)
{
    struct stopper *stopper = CONTAINER_OF(job, struct stopper, job);

    sem_post(&stopper->has_stopped);
    sem_wait(&stopper->may_go);
}

static void count_answers(void *context, const struct answer *answers, size_t count)
{
    struct shop *shop = context;

    for (size_t i = 0; i < count; i++) {
        shop->created += answers[i].admission == ADMISSION_CREATED;
        shop->refused += answers[i].admission == ADMISSION_UNAVAILABLE;
    }
    shop->rival_created = shop->rival->created;
}

static void send_batch(struct intake *intake, struct shop *shop, size_t count)
{
    static int number;
    struct submission *submission = submission_new(
        intake,
        &(struct submission_options){&shop->caller, .callback = count_answers, .context = shop},
        count);

    for (size_t i = 0; i < count; i++) {
        char text[300];
        struct json *json;
        struct error error;

        TEXT_FORMAT(
            text,
            "{\"pool\":\"main\",\"external_id\":\"%d\",\"operation\":\"sell\",\"receipt\":{"
            "\"client\":{\"email\":\"a@b.ru\"},\"items\":[{\"name\":\"x\",\"price\":1,"
            "\"quantity\":1,\"vat\":{\"type\":\"none\"}}],\"payments\":[{\"type\":1,\"sum\":1}]}}",
            ++number);
        assert_true(json_parse(bytes_of_text(text), &json, &error));
        submission_add(submission, json, bytes_of_text(text));
        json_free(json);
    }
    submission_send(submission);
}

static void ignore_notice(void *context, const struct notice *notice)
{
}

static void flood(struct store *store, struct intake *intake, struct shop *loud, struct shop *quiet)
{
    static const struct job_kind stopper_kind = {.run = stop_writer};
    struct stopper stopper = {0};

    sem_init(&stopper.has_stopped, 0, 0);
    sem_init(&stopper.may_go, 0, 0);
    store_submit(store, &stopper.job, &stopper_kind);
    store_deliver(store);
    sem_wait(&stopper.has_stopped);
    for (int i = 0; i < 30 && loud->refused == 0; i++)
        send_batch(intake, loud, SUBMISSION_MAX);
    for (int i = 0; i < 100; i++)
        send_batch(intake, quiet, 1);
    sem_post(&stopper.may_go);
    store_drain(store);
}

static void a_flood_neither_turns_away_nor_holds_up_another_account(void **state)
{
    static struct pool pool = {"main", {"1234567894"}};
    struct shop shops[] = {{{"loud"}, .rival = &shops[1]}, {{"quiet"}, .rival = &shops[0]}};
    char path[] = "/tmp/kvit-fairness-XXXXXX";
    struct error error;

    assert_int_equal(close(mkstemp(path)), 0);
    struct loop *loop = loop_new();
    struct store *store = store_open(&(struct store_options){path}, ignore_notice, NULL, &error);
    struct intake *intake = intake_new(loop, store);
    assert_true(store_enrol(
        store,
        &(struct enrolment){&(struct enrolled_pool){pool.name, pool.seller.inn}, 1, .node = "node"},
        1, &error));
    for (struct shop *shop = shops; shop < shops + COUNT_OF(shops); shop++) {
        shop->account.rate_per_s = shop->account.backlog_max = 1000000;
        shop->caller = (struct caller){&shop->account, .pool_names = &pool.name, .pool_count = 1};
        map_put(&shop->caller.pools, pool.name, &pool);
    }

    flood(store, intake, &shops[0], &shops[1]);
    assert_true(shops[0].created == 20000 && shops[0].refused == SUBMISSION_MAX);
    assert_true(shops[1].created == 100 && shops[1].rival_created <= SUBMISSION_MAX);
    send_batch(intake, &shops[0], 1);
    store_drain(store);
    assert_int_equal(shops[0].created, 20001);

    intake_close(intake);
    intake_free(intake);
    store_close(store);
    loop_free(loop);
    for (size_t i = 0; i < COUNT_OF(shops); i++)
        map_clear(&shops[i].caller.pools, NULL);
    assert_int_equal(unlink(path), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lanes_take_turns_by_weight_and_keep_their_own_order),
        cmocka_unit_test(results_overtake_intake_and_queries_go_one_by_one),
        cmocka_unit_test(a_beat_overtakes_a_fleet_that_no_one_commit_takes_whole),
        cmocka_unit_test(a_shared_limit_is_bounded_however_many_share_it),
        cmocka_unit_test(a_flood_neither_turns_away_nor_holds_up_another_account),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
