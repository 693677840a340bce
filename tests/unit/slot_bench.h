/* A slot, with the store and the device played by the test. */
#pragma once

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "core/slot.h"
#include "specimen.h"
#include "unit.h"

#define INN "1234567894"
#define ENDPOINT "atol http://rack 1"

enum { OURS = 0xA1, LAST = 10, QUIET_MS = 30000 };

struct bench {
    struct arena arena;
    struct policy policy;
    struct slot slot;
    struct ledger ledger;      /* as the store has it */
    struct drive_status drive; /* as the device would tell it */
    int64_t now_ms;
    bool has_peer;
    enum slot_leave leave;
};

static inline enum slot_action give(struct bench *b, struct slot_event event)
{
    event.now_ms = event.wall_ms = b->now_ms;
    event.has_working_peer = b->has_peer;
    return slot_step(&b->slot, &event);
}

static inline enum slot_action just(struct bench *b, enum slot_event_kind kind)
{
    if (kind == SLOT_TIMER)
        b->now_ms += b->slot.wait_ms;
    return give(b, (struct slot_event){.kind = kind, .ledger = &b->ledger, .leave = b->leave});
}

static inline enum slot_action reply(struct bench *b, struct reply answer)
{
    return give(b, (struct slot_event){.kind = SLOT_REPLIED, .reply = &answer});
}

static inline enum slot_action done(struct bench *b)
{
    return reply(b, (struct reply){.outcome = OUTCOME_DONE, .status = &b->drive});
}

static inline enum slot_action failed(struct bench *b, enum blame blame)
{
    return reply(b, (struct reply){.outcome = OUTCOME_UNKNOWN, .fault.blame = blame});
}

static inline enum slot_action told(struct bench *b, struct document document)
{
    return reply(b, (struct reply){.outcome = OUTCOME_DONE, .document = &document});
}

static inline struct document ours(struct bench *b, uint32_t number)
{
    return specimen_document(&b->arena, number, (struct specimen){.marked_as = OURS});
}

/* A status with nothing new, after which the last document is read again and is as it was. */
static inline enum slot_action nothing_new(struct bench *b)
{
    assert_int_equal(done(b), SLOT_READ);
    assert_int_equal(b->slot.reading, b->ledger.last_number);
    return told(b, (struct document){.kind = DOCUMENT_REPORT});
}

static inline void open_attempt(struct bench *b)
{
    b->ledger.attempt = (struct attempt){.receipt = 1,
                                         .receipt_id = specimen_id(OURS),
                                         .tags = ours(b, 0).tags,
                                         .endpoint = ENDPOINT,
                                         .sent_ms = b->now_ms};
}

/* Does what the store would with the entry, which must have that verdict. */
static inline enum slot_action recorded(struct bench *b, enum life_input verdict, bool has_work)
{
    const struct entry *entry = &b->slot.entry;

    assert_int_equal(b->slot.action, SLOT_RECORD);
    assert_int_equal(entry->verdict, verdict);
    b->ledger = b->slot.ledger;
    b->ledger.last_number = entry->last_number;
    b->ledger.block = entry->block;
    b->ledger.is_unread &= !entry->ends_reading;
    if (verdict == LIFE_UNSETTLED)
        b->ledger.attempt.in_review = true;
    else if (verdict != LIFE_NONE)
        b->ledger.attempt = (struct attempt){0};
    if (entry->claims && has_work)
        open_attempt(b);
    return just(b, SLOT_STORED);
}

#define EXPECT(action, step) assert_int_equal(step, SLOT_##action)

static inline int set_up(void **state)
{
    struct bench *b = *state = memory_new(1, sizeof *b);

    b->policy = POLICY_DEFAULT;
    b->now_ms = 1;
    b->leave = LEAVE_WHEN_HELPLESS;
    b->ledger = (struct ledger){.drive = 1, .serial = SPECIMEN_SERIAL, .last_number = LAST};
    b->drive = (struct drive_status){SPECIMEN_SERIAL,      INN, FORMAT_12, LAST, SHIFT_OPEN,
                                     (int64_t)20 * HOUR_MS};
    slot_init(&b->slot, INN, ENDPOINT, QUIET_MS, &b->policy);
    EXPECT(LOAD, just(b, SLOT_TIMER));
    return 0;
}

static inline int tear_down(void **state)
{
    arena_clear(&((struct bench *)*state)->arena);
    free(*state);
    return 0;
}

static inline struct bench *forming(void **state)
{
    struct bench *b = *state;

    EXPECT(STATUS, just(b, SLOT_STORED));
    EXPECT(RECORD, done(b));
    EXPECT(FORM, recorded(b, LIFE_NONE, true));
    return b;
}

/* The reply was lost, the fence is up, and the status is being asked. */
static inline struct bench *fenced(void **state, enum blame blame)
{
    struct bench *b = forming(state);

    EXPECT(FENCE, failed(b, blame));
    EXPECT(STATUS, done(b));
    return b;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
