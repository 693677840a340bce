#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "place.h"
#include "specimen.h"
#include "store/accept.h"
#include "store/decisions.h"
#include "store/enrol.h"
#include "store/ledgers.h"
#include "store/queries.h"
#include "store/retention.h"
#include "store/schema.h"
#include "store/waits.h"
#include "unit.h"

enum { SLOT_COUNT = 3 };

static const struct enrolled_pool pools[] = {{"main", "1234567894"}, {"other", "123456789047"}};
static const struct enrolled_slot slots[SLOT_COUNT] = {{"a", "main", "rack", "at a"},
                                                       {"b", "main", "rack", "at b"},
                                                       {"old", "main", "rack", "at old"}};

/* A slot as the store sees it. The last one has a drive of format 1.05. */
struct hand {
    struct ledger_job job;
    struct drive_status status;
    struct ledger ledger;
    struct entry entry;
};

struct bench {
    struct arena arena;
    struct place place;
    struct store *store;
    struct hand hands[SLOT_COUNT];
    int64_t now_ms, hold_ms;
    size_t notices[32]; /* by kind */
    struct error error;
};

static void count_notice(void *bench, const struct notice *notice)
{
    ((struct bench *)bench)->notices[notice->kind]++;
}

static bool enrol(struct bench *b, struct enrolment enrolment)
{
    enrolment.node = "node";
    return store_enrol(b->store, &enrolment, b->now_ms, &b->error);
}

static void reopen(struct bench *b)
{
    store_close(b->store);
    b->store = store_open(&(struct store_options){b->place.location, STORE_LEASE_DEFAULT_MS},
                          count_notice, b, &b->error);
    assert_non_null(b->store);
}

static int64_t ask(const struct bench *b, const char *sql)
{
    return place_ask(&b->place, sql);
}

static struct ledger_job *job_of(struct bench *b, size_t slot)
{
    struct hand *hand = &b->hands[slot];

    hand->job = (struct ledger_job){.job.now_ms = b->now_ms,
                                    .slot = slots[slot].name,
                                    .pool = slots[slot].pool,
                                    .endpoint = slots[slot].endpoint,
                                    .status = &hand->status,
                                    .seen = &hand->ledger,
                                    .entry = &hand->entry,
                                    .attempts_max = 5};
    return &hand->job;
}

/* False if the job was stale. */
static bool finish(struct bench *b, size_t slot)
{
    struct hand *hand = &b->hands[slot];

    store_drain(b->store);
    assert_true(hand->job.job.succeeded);
    if (!hand->job.is_stale)
        hand->ledger = hand->job.ledger;
    return !hand->job.is_stale;
}

static bool record(struct bench *b, size_t slot, enum life_input verdict, bool claims)
{
    struct hand *hand = &b->hands[slot];

    hand->entry = (struct entry){.last_number = hand->ledger.last_number + (verdict == LIFE_FORMED),
                                 .verdict = verdict,
                                 .claims = claims};
    hand->entry.attributes.number = hand->entry.last_number;
    store_record_entry(b->store, job_of(b, slot));
    return finish(b, slot);
}

/* The sequence number of the receipt that the slot takes after that verdict, or 0. */
static int64_t claim(struct bench *b, size_t slot, enum life_input verdict)
{
    assert_true(record(b, slot, verdict, true));
    return b->hands[slot].ledger.attempt.receipt;
}

static struct accept_job *submit(struct bench *b, const char *pool, const char *external_id,
                                 struct specimen specimen)
{
    struct accept_job *job = arena_new(&b->arena, 1, sizeof *job);
    struct offer *offer = arena_new(&b->arena, 1, sizeof *offer);

    *offer = (struct offer){.given = {.id = store_receipt_id(b->store, pool, external_id),
                                      .pool = pool,
                                      .external_id = external_id},
                            .account = "shop",
                            .request = bytes_of_text("{}"),
                            .tags = specimen_tags(&b->arena, specimen)};
    offer->fingerprint = offer->tags;
    offer->given.schedule.not_before_ms = b->hold_ms > 0 ? b->now_ms + b->hold_ms : 0;
    offer->given.formats = receipt_formats(offer->tags);
    *job = (struct accept_job){.job.now_ms = b->now_ms, .offers = offer, .count = 1};
    store_accept(b->store, job);
    return job;
}

static enum offer_result offer(struct bench *b, const char *external_id, struct specimen specimen)
{
    struct accept_job *job = submit(b, "main", external_id, specimen);

    store_drain(b->store);
    assert_true(job->job.succeeded);
    return job->offers->result;
}

static const struct specimen tea = {0};

static int64_t count_commits(const struct bench *b)
{
    const struct histogram *latency = &store_report_writer(b->store)->latency;
    int64_t count = 0;

    for (size_t i = 0; i < COUNT_OF(latency->counts); i++)
        count += latency->counts[i];
    return count;
}

static void the_jobs_of_one_turn_share_a_commit(void **state)
{
    struct bench *b = *state;
    int64_t before = count_commits(b);

    for (int i = 0; i < 20; i++) {
        submit(b, "main", arena_format(&b->arena, "order %d", i), tea);
        usleep(1000); /* time enough for a writer that did not wait */
    }
    store_drain(b->store);
    assert_int_equal(ask(b, "SELECT count(*) FROM receipts"), 20);
    assert_int_equal(count_commits(b), before + 1);
}

static int set_up(void **state)
{
    struct bench *b = *state = memory_new(1, sizeof *b);

    place_make(&b->place);
    b->now_ms = 1000;
    reopen(b);
    assert_true(enrol(b, (struct enrolment){pools, COUNT_OF(pools), slots, SLOT_COUNT, true}));
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        b->hands[i].status.format = i + 1 < SLOT_COUNT ? FORMAT_12 : FORMAT_105;
        b->hands[i].status.last_number = 10;
        TEXT_COPY(b->hands[i].status.inn, pools[0].inn);
        TEXT_FORMAT(b->hands[i].status.serial, "999907890000000%zu", i);
        store_attach_drive(b->store, job_of(b, i));
        assert_true(finish(b, i));
    }
    return 0;
}

static int tear_down(void **state)
{
    struct bench *b = *state;

    store_close(b->store);
    place_remove(&b->place);
    arena_clear(&b->arena);
    free(b);
    return 0;
}

static void the_store_is_private_and_has_one_writer_under_any_name(void **state)
{
    struct bench *b = *state;
    const char *alias = arena_format(&b->arena, "%s/alias", b->place.folder);
    struct stat file;

    if (!b->place.is_file)
        return;
    assert_int_equal(stat(arena_format(&b->arena, "%s-wal", b->place.location), &file), 0);
    assert_int_equal(file.st_mode & 0777, 0600);
    assert_int_equal(symlink(b->place.location, alias), 0);
    assert_null(store_open(&(struct store_options){alias, STORE_LEASE_DEFAULT_MS}, count_notice, b,
                           &b->error));
    assert_non_null(strstr(b->error.text, "another kvit"));
    assert_int_equal(unlink(alias), 0);
}

static void every_commit_is_flushed(void **state)
{
    struct bench *b = *state;
    struct db_result synchronous;

    store_close(b->store);
    b->store = NULL;
    if (!b->place.is_file)
        ask(b, "ALTER ROLE CURRENT_USER SET synchronous_commit = off");
    struct db *db = db_open(b->place.location, true, &b->error);
    db_begin(db, &b->arena);
    db_ask(db, &synchronous,
           b->place.is_file ? "SELECT synchronous = 2 FROM pragma_synchronous"
                            : "SELECT current_setting('synchronous_commit') = 'on'");
    assert_int_equal(db_first_integer(&synchronous), 1);
    assert_int_equal(db_commit(db, &b->error), DB_FINE);
    db_close(db);
}

static void a_newer_store_is_refused_untouched(void **state)
{
    struct bench *b = *state;

    store_close(b->store);
    b->store = NULL;
    ask(b, "INSERT INTO migrations VALUES (1000)");
    assert_null(store_open(&(struct store_options){b->place.location, STORE_LEASE_DEFAULT_MS},
                           count_notice, b, &b->error));
    assert_non_null(strstr(b->error.text, "format 1000"));
    assert_int_equal(ask(b, "SELECT starts FROM installation"), 1);
}

static void a_key_is_taken_once_and_for_ever(void **state)
{
    struct bench *b = *state;
    struct accept_job *first = submit(b, "main", "1", tea), *second = submit(b, "main", "1", tea);
    struct accept_job *elsewhere = submit(b, "other", "1", tea);

    store_drain(b->store);
    assert_int_equal(first->offers->result, OFFER_CREATED);
    assert_int_equal(second->offers->result, OFFER_REPEAT);
    assert_int_equal(elsewhere->offers->result, OFFER_CREATED);
    reopen(b);
    assert_int_equal(offer(b, "1", tea), OFFER_REPEAT);
    assert_int_equal(offer(b, "1", (struct specimen){.name = "coffee"}), OFFER_CONFLICT);
    assert_int_equal(ask(b, "SELECT count(*) FROM queue"), 2);
}

static void an_id_tells_where_the_pool_ends(void **state)
{
    struct bench *b = *state;
    struct uuid first = store_receipt_id(b->store, "ab", "c");
    struct uuid second = store_receipt_id(b->store, "a", "bc");

    assert_memory_not_equal(&first, &second, sizeof first);
}

static void a_bad_row_fails_alone(void **state)
{
    struct bench *b = *state;
    struct accept_job *jobs[200];
    enum { OFFENDER = 150 };

    /* An empty text is stored as NULL, which the column refuses. */
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        jobs[i] = submit(b, "main", i == OFFENDER ? "" : arena_format(&b->arena, "%zu", i), tea);
    store_drain(b->store);
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        assert_int_equal(jobs[i]->job.succeeded, i != OFFENDER);
    assert_int_equal(ask(b, "SELECT count(*) FROM receipts"), COUNT_OF(jobs) - 1);
    assert_int_equal(store_pool(b->store, "main")->receipts[STATE_QUEUED], COUNT_OF(jobs) - 1);
    assert_int_equal(b->notices[NOTICE_QUEUED], COUNT_OF(jobs) - 1);
}

static void a_late_verdict_changes_nothing_and_is_recorded(void **state)
{
    struct bench *b = *state;

    offer(b, "1", tea);
    assert_int_equal(claim(b, 0, LIFE_NONE), 1);
    struct ledger stalled = b->hands[0].ledger;
    assert_int_equal(claim(b, 0, LIFE_NOT_FORMED), 1);

    b->hands[0].ledger = stalled;
    assert_false(record(b, 0, LIFE_NOT_FORMED, true));
    assert_int_equal(ask(b, "SELECT state FROM receipts"), STATE_SENT);
    assert_int_equal(ask(b, "SELECT count(*) FROM queue"), 0);
    assert_int_equal(ask(b, "SELECT count(*) FROM events WHERE kind = 4"), 1);
}

static void each_change_has_its_event_and_is_counted(void **state)
{
    struct bench *b = *state;

    offer(b, "1", tea);
    offer(b, "2", tea);
    assert_int_equal(claim(b, 0, LIFE_NONE), 1);
    assert_int_equal(claim(b, 0, LIFE_NOT_SENT), 1);
    assert_true(record(b, 0, LIFE_UNSETTLED, false));
    assert_int_equal(ask(b, "SELECT count(*) FROM reviews WHERE closed_ms IS NULL"), 1);
    assert_int_equal(claim(b, 0, LIFE_FORMED), 2);
    assert_int_equal(ask(b, "SELECT count(*) FROM reviews WHERE closed_ms IS NULL"), 0);

    assert_int_equal(ask(b, "SELECT sum(version) FROM receipts"), 8);
    assert_int_equal(ask(b, "SELECT count(*) FROM events WHERE kind = 0"), 8);
    assert_memory_equal(store_pool(b->store, "main")->receipts,
                        ((int64_t[STATE_COUNT]){[STATE_SENT] = 1, [STATE_DONE] = 1}),
                        sizeof(int64_t[STATE_COUNT]));
    assert_int_equal(b->notices[NOTICE_FINAL], 1);
}

static void a_slot_takes_the_oldest_that_it_can_form(void **state)
{
    struct bench *b = *state;

    offer(b, "1", (struct specimen){.needs_format_12 = true});
    offer(b, "2", tea);
    offer(b, "3", (struct specimen){.needs_format_12 = true});
    offer(b, "4", tea);
    store_drain(b->store);
    assert_int_equal(store_pool(b->store, "main")->formats, FORMAT_ANY);
    assert_int_equal(claim(b, 2, LIFE_NONE), 2);
    assert_int_equal(claim(b, 0, LIFE_NONE), 1);
    assert_int_equal(claim(b, 2, LIFE_FORMED), 4);
    assert_int_equal(claim(b, 2, LIFE_FORMED), 0);
    assert_int_equal(claim(b, 1, LIFE_NONE), 3);
}

static void a_refused_receipt_is_left_to_another_drive_for_a_while(void **state)
{
    struct bench *b = *state;

    offer(b, "1", tea);
    offer(b, "2", tea);
    assert_int_equal(claim(b, 0, LIFE_NONE), 1);
    assert_int_equal(claim(b, 0, LIFE_REFUSED), 2);
    assert_int_equal(claim(b, 0, LIFE_REFUSED), 0);
    assert_int_equal(claim(b, 1, LIFE_NONE), 1);
    b->now_ms += MINUTE_MS;
    assert_int_equal(claim(b, 0, LIFE_NONE), 2);
}

/* Returns what the next sweep has seen. */
static int64_t sweep_after(struct bench *b, int64_t seen_since_ms, int64_t now_ms)
{
    struct sweep_job job = {.job.now_ms = b->now_ms = now_ms, .seen_since_ms = seen_since_ms};

    store_sweep(b->store, &job);
    store_drain(b->store);
    assert_true(job.job.succeeded);
    return job.latest_since_ms;
}

static void sweep_at(struct bench *b, int64_t now_ms)
{
    sweep_after(b, sweep_after(b, 0, now_ms), now_ms);
}

static void assert_held_for_a_minute(struct bench *b, int64_t since_ms)
{
    sweep_at(b, since_ms + MINUTE_MS - 1);
    assert_int_equal(claim(b, 0, LIFE_NONE), 0);
    sweep_at(b, since_ms + MINUTE_MS);
    assert_int_equal(claim(b, 0, LIFE_NONE), 1);
}

static void a_sweep_that_has_stalled_does_not_shorten_a_hold(void **state)
{
    struct bench *b = *state;

    b->now_ms = HOUR_MS;
    b->hold_ms = MINUTE_MS;
    offer(b, "1", tea);
    sweep_after(b, 0, HOUR_MS - 10 * SECOND_MS);
    assert_held_for_a_minute(b, HOUR_MS);
}

static void a_node_whose_clock_is_behind_does_not_shorten_a_hold(void **state)
{
    struct bench *b = *state;
    struct enrolment other = {pools,      COUNT_OF(pools), .node = "other", .settings = "",
                              .token = 7, .generation = 1, .stamp = 7,      .lease_ms = SECOND_MS};

    b->now_ms = HOUR_MS;
    b->hold_ms = MINUTE_MS;
    assert_true(store_enrol(b->store, &other, HOUR_MS, &(struct error){0}));
    offer(b, "1", tea);
    sweep_at(b, MINUTE_MS);
    assert_held_for_a_minute(b, HOUR_MS);
}

static void a_clock_set_back_neither_stretches_a_hold_nor_brings_it_back(void **state)
{
    struct bench *b = *state;

    b->now_ms = (int64_t)10 * HOUR_MS;
    b->hold_ms = MINUTE_MS;
    offer(b, "1", tea);
    sweep_at(b, HOUR_MS);
    assert_int_equal(claim(b, 0, LIFE_NONE), 0);
    sweep_at(b, HOUR_MS + MINUTE_MS);
    assert_int_equal(claim(b, 0, LIFE_NONE), 1);
    assert_int_equal(claim(b, 0, LIFE_NOT_FORMED), 1);
}

static void a_drive_belongs_to_one_slot_and_keeps_its_number_under_a_new_name(void **state)
{
    struct bench *b = *state;
    struct ledger_job *job = job_of(b, 0);

    b->hands[0].status.last_number = 99;
    job->slot = "new";
    store_attach_drive(b->store, job);
    assert_false(finish(b, 0));

    struct ledger before = b->hands[0].ledger;
    assert_true(
        enrol(b, (struct enrolment){pools, COUNT_OF(pools),
                                    &(struct enrolled_slot){"new", "main", "rack", "at a"}, 1}));
    store_attach_drive(b->store, job);
    assert_true(finish(b, 0));
    assert_int_equal(b->hands[0].ledger.last_number, 10);
    b->hands[0].ledger = before;
    assert_false(record(b, 0, LIFE_NONE, true));
}

static void give_order(struct bench *b, size_t slot, enum slot_order order)
{
    struct order_job job = {{{.now_ms = b->now_ms}, "duty", "planned"}, slots[slot].name, order};

    store_order_slot(b->store, &job);
    store_drain(b->store);
    assert_true(job.decision.job.succeeded && job.decision.result == DECISION_MADE);
}

static void a_drive_seen_before_the_order_to_adopt_is_not_adopted(void **state)
{
    struct bench *b = *state;
    struct hand *hand = &b->hands[0];

    give_order(b, 0, ORDER_RETIRE);
    hand->entry = (struct entry){.last_number = hand->ledger.last_number, .retires = true};
    store_record_entry(b->store, job_of(b, 0));
    assert_true(finish(b, 0));
    assert_int_equal(hand->ledger.mode, MODE_VACANT);

    give_order(b, 0, ORDER_ADOPT);
    for (int looks = 0; looks < 2; looks++) {
        store_attach_drive(b->store, job_of(b, 0));
        assert_true(finish(b, 0));
        assert_int_equal(hand->ledger.drive != 0, looks);
    }
}

static void a_configuration_that_would_orphan_work_is_refused(void **state)
{
    struct bench *b = *state;
    struct enrolled_slot moved = {"a", "main", "rack", "elsewhere"};
    struct enrolled_pool sold = {"main", "123456789047"};

    offer(b, "1", tea);
    claim(b, 0, LIFE_NONE);
    assert_false(enrol(b, (struct enrolment){pools + 1, 1}));
    assert_non_null(strstr(b->error.text, "cannot be dropped"));
    assert_false(enrol(b, (struct enrolment){&sold, 1}));
    assert_non_null(strstr(b->error.text, "INN"));
    assert_false(enrol(b, (struct enrolment){pools, 1, &moved, 1, true}));
    assert_non_null(strstr(b->error.text, "in doubt"));
    assert_int_equal(ask(b, "SELECT count(*) FROM slots"), SLOT_COUNT);
    assert_true(enrol(b, (struct enrolment){pools, 1, slots, 1, true}));
}

struct listed {
    struct list_query query;
    struct buffer sequences;
};

static void note_page(struct job *job)
{
    struct listed *listed = CONTAINER_OF(job, struct listed, query.job);

    assert_true(job->succeeded);
    for (size_t i = 0; i < listed->query.count; i++)
        buffer_format(&listed->sequences, "%d ", (int)listed->query.records[i].sequence);
}

/* Follows the cursor to the end. */
static const char *list(struct bench *b, struct list_query query)
{
    static const char *const both[] = {"main", "other"};
    struct listed listed = {query};

    listed.query.job.done = note_page;
    listed.query.pools = both;
    listed.query.pool_count = query.pool_count > 0 ? query.pool_count : 2;
    listed.query.states = query.states > 0 ? query.states : ~0U;
    listed.query.to_ms = query.to_ms > 0 ? query.to_ms : INT64_MAX;
    listed.query.limit = 2;
    do {
        store_list_receipts(b->store, &listed.query);
        store_drain(b->store);
        listed.query.after = listed.query.next;
    } while (listed.query.has_more);

    const char *text = arena_copy_text(&b->arena, buffer_text(&listed.sequences));
    buffer_clear(&listed.sequences);
    return text;
}

static void pages_cover_each_receipt_once_across_pools_and_states(void **state)
{
    struct bench *b = *state;

    for (int i = 1; i <= 9; i++) {
        b->now_ms = 1000 + i / 4;
        submit(b, i % 3 == 0 ? "other" : "main", arena_format(&b->arena, "%d", i), tea);
    }
    store_drain(b->store);
    claim(b, 0, LIFE_NONE);
    claim(b, 1, LIFE_NONE);
    claim(b, 0, LIFE_FORMED);

    assert_string_equal(list(b, (struct list_query){0}), "1 2 3 4 5 6 7 8 9 ");
    assert_string_equal(list(b, (struct list_query){.pool_count = 1}), "1 2 4 5 7 8 ");
    assert_string_equal(list(b, (struct list_query){.states = 1U << STATE_SENT}), "2 4 ");
    assert_string_equal(list(b, (struct list_query){.from_ms = 1001, .to_ms = 1002}), "4 5 6 7 ");
    assert_string_equal(list(b, (struct list_query){.slot = "a"}), "1 4 ");
    assert_string_equal(list(b, (struct list_query){.serial = "9999078900000000", .number = 11}),
                        "1 ");
    assert_string_equal(list(b, (struct list_query){.serial = "9999078900000001", .number = 11}),
                        "");

    struct uuid ids[] = {
        store_receipt_id(b->store, "main", "8"), store_receipt_id(b->store, "other", "3"),
        store_receipt_id(b->store, "main", "8"), store_receipt_id(b->store, "main", "1")};
    assert_string_equal(list(b, (struct list_query){.ids = ids, .id_count = 4}), "1 3 8 ");
    assert_string_equal(list(b, (struct list_query){.pool_count = 1, .ids = ids, .id_count = 4}),
                        "1 8 ");
}

static struct prune_job prune(struct bench *b, struct prune_place from, int64_t scale)
{
    struct prune_job job = {.job.now_ms = b->now_ms,
                            .node = "node",
                            .policy.retention_ms = 100,
                            .elapsed_ms = 1000,
                            .scale = scale,
                            .from = from};

    store_prune(b->store, &job);
    store_drain(b->store);
    assert_true(job.job.succeeded);
    return job;
}

static void a_pass_of_pruning_goes_by_scaled_steps_and_does_not_chase_the_clock(void **state)
{
    struct bench *b = *state;

    for (int i = 0; i < 3100; i++)
        submit(b, "main", arena_format(&b->arena, "%d", i), tea);
    b->now_ms += 200;
    assert_int_equal(offer(b, "young", tea), OFFER_CREATED);

    struct prune_job step = prune(b, (struct prune_place){0}, 1);
    assert_int_equal(step.spared, 1024);
    b->now_ms += 200;
    step = prune(b, step.to, 2);
    assert_int_equal(step.spared, 2048);
    step = prune(b, step.to, 1);
    assert_int_equal(step.spared, 3100 - 3 * 1024);
    assert_false(step.has_more);
    assert_int_equal(prune(b, (struct prune_place){0}, 4).spared, 3101);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_store_is_private_and_has_one_writer_under_any_name),
        TEST(every_commit_is_flushed),
        TEST(a_newer_store_is_refused_untouched),
        TEST(a_key_is_taken_once_and_for_ever),
        TEST(an_id_tells_where_the_pool_ends),
        TEST(the_jobs_of_one_turn_share_a_commit),
        TEST(a_bad_row_fails_alone),
        TEST(a_late_verdict_changes_nothing_and_is_recorded),
        TEST(each_change_has_its_event_and_is_counted),
        TEST(a_slot_takes_the_oldest_that_it_can_form),
        TEST(a_refused_receipt_is_left_to_another_drive_for_a_while),
        TEST(a_clock_set_back_neither_stretches_a_hold_nor_brings_it_back),
        TEST(a_sweep_that_has_stalled_does_not_shorten_a_hold),
        TEST(a_node_whose_clock_is_behind_does_not_shorten_a_hold),
        TEST(a_drive_belongs_to_one_slot_and_keeps_its_number_under_a_new_name),
        TEST(a_drive_seen_before_the_order_to_adopt_is_not_adopted),
        TEST(a_configuration_that_would_orphan_work_is_refused),
        TEST(pages_cover_each_receipt_once_across_pools_and_states),
        TEST(a_pass_of_pruning_goes_by_scaled_steps_and_does_not_chase_the_clock),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
