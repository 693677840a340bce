/* What people see of slots. None of it bears on the promises: those rest on the ledgers. */
#pragma once

#include "core/slot.h"
#include "store/store.h"

/* A change of health also writes an event. */
struct report_job {
    struct job job;
    const char *slot, *pool;
    int64_t epoch;
    struct condition condition;
    struct drive_status status;
    int64_t checked_ms; /* 0 if there is no status */
};

void store_report_slot(struct store *store, struct report_job *job);

/* Lists slots in the order of the configuration. */
struct slots_query {
    struct job job;
    struct page page;

    const struct slot_record *slots;
    size_t count;
};

void store_list_slots(struct store *store, struct slots_query *query);

struct slot_query {
    struct job job;
    const char *name;

    const struct slot_record *record; /* NULL if there is no such slot */
};

void store_get_slot(struct store *store, struct slot_query *query);

/* Counts the slots of each pool by health. */
struct census_query {
    struct job job;
    const char *const *pools;
    size_t count;

    const int64_t *slots; /* HEALTH_COUNT numbers for each pool */
    const bool *are_held;
};

void store_count_slots(struct store *store, struct census_query *query);

/* Within the store. */

struct commit;

/* Each job is a report_job, of another slot. */
void slots_report(struct commit *commit, struct job **reports, size_t report_count);

/* Also tells the slot, and writes its event. */
void slots_set_mode(struct commit *commit, const char *slot, enum mode mode, int64_t now_ms);

/* NULL if the configuration has no such slot. */
const struct slot_record *slots_read(struct commit *commit, const char *name);
size_t slots_read_all(struct commit *commit, const struct slot_record **slots);

/* Counts by health a pool's slots that could form one of `formats`: all, or only `slot`. */
void slots_count(struct commit *commit, const char *pool, const char *slot, unsigned formats,
                 int64_t counts[HEALTH_COUNT]);
