#include "store_bench.h"

#include <stdlib.h>

#include "base/memory.h"

static void count_notice(void *bench, const struct notice *notice)
{
    ((struct bench *)bench)->notices[notice->kind]++;
}

bool enrol(struct bench *b, struct enrolment enrolment)
{
    enrolment.node = "node";
    return store_enrol(b->store, &enrolment, b->now_ms, &b->error);
}

struct store *open_at(struct bench *b, const char *location)
{
    return store_open(&(struct store_options){location, STORE_LEASE_DEFAULT_MS}, count_notice, b,
                      &b->error);
}

void reopen(struct bench *b)
{
    store_close(b->store);
    b->store = open_at(b, b->place.location);
    assert_non_null(b->store);
}

int64_t ask(const struct bench *b, const char *sql)
{
    return place_ask(&b->place, sql);
}

struct ledger_job *job_of(struct bench *b, size_t slot)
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

bool finish(struct bench *b, size_t slot)
{
    struct hand *hand = &b->hands[slot];

    store_drain(b->store);
    assert_true(hand->job.job.succeeded);
    if (!hand->job.is_stale)
        hand->ledger = hand->job.ledger;
    return !hand->job.is_stale;
}

bool record(struct bench *b, size_t slot, enum life_input verdict, bool claims)
{
    struct hand *hand = &b->hands[slot];

    hand->entry = (struct entry){.last_number = hand->ledger.last_number + (verdict == LIFE_FORMED),
                                 .verdict = verdict,
                                 .claims = claims};
    hand->entry.attributes.number = hand->entry.last_number;
    store_record_entry(b->store, job_of(b, slot));
    return finish(b, slot);
}

int64_t claim(struct bench *b, size_t slot, enum life_input verdict)
{
    assert_true(record(b, slot, verdict, true));
    return b->hands[slot].ledger.attempt.receipt;
}

struct accept_job *submit(struct bench *b, const char *pool, const char *external_id,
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

enum offer_result offer(struct bench *b, const char *external_id, struct specimen specimen)
{
    struct accept_job *job = submit(b, "main", external_id, specimen);

    store_drain(b->store);
    assert_true(job->job.succeeded);
    return job->offers->result;
}

int set_up_store(void **state)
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

int tear_down_store(void **state)
{
    struct bench *b = *state;

    store_close(b->store);
    place_remove(&b->place);
    arena_clear(&b->arena);
    free(b);
    return 0;
}
