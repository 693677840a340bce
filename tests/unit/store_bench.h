/* What the tests of the store share: a fresh store with two pools, and three slots with drives. */
#pragma once

#include "place.h"
#include "specimen.h"
#include "store/accept.h"
#include "store/enrol.h"
#include "store/ledgers.h"
#include "unit.h"

enum { SLOT_COUNT = 3 };

static const struct enrolled_pool pools[] = {{"main", "1234567894"}, {"other", "123456789047"}};
static const struct enrolled_slot slots[SLOT_COUNT] = {{"a", "main", "rack", "at a"},
                                                       {"b", "main", "rack", "at b"},
                                                       {"old", "main", "rack", "at old"}};
static const struct specimen tea = {0};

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

bool enrol(struct bench *b, struct enrolment enrolment);
struct store *open_at(struct bench *b, const char *location);
void reopen(struct bench *b);
int64_t ask(const struct bench *b, const char *sql);
struct ledger_job *job_of(struct bench *b, size_t slot);

/* False if the job was stale. */
bool finish(struct bench *b, size_t slot);

bool record(struct bench *b, size_t slot, enum life_input verdict, bool claims);

/* The sequence number of the receipt that the slot takes after that verdict, or 0. */
int64_t claim(struct bench *b, size_t slot, enum life_input verdict);

struct accept_job *submit(struct bench *b, const char *pool, const char *external_id,
                          struct specimen specimen);
enum offer_result offer(struct bench *b, const char *external_id, struct specimen specimen);
int set_up_store(void **state);
int tear_down_store(void **state);

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up_store, tear_down_store)
