#include "store/vitals.h"

#include <stdlib.h>

#include "base/map.h"
#include "core/device_label.h"
#include "store/pools.h"
#include "store/receipts.h"
#include "store/slots.h"

/* The first of two times, either of which may be 0 for none. */
static int64_t earlier(int64_t a_ms, int64_t b_ms)
{
    return a_ms == 0 || b_ms == 0 ? a_ms + b_ms : lesser(a_ms, b_ms);
}

/* Pools */

static void take_pool(struct db_row row, struct pool_vitals *pool)
{
    pool->record.name = db_take_text(&row);
    pool->is_held = db_take_integer(&row) != 0;
    pools_take_counts(&row, &pool->record);
    pool->accepted_ms[STATE_QUEUED] = db_take_integer(&row);
    pool->accepted_ms[STATE_REVIEW] = db_take_integer(&row);
}

static void read_pools(struct commit *commit, struct vitals_query *query, struct map *by_name)
{
    struct db_result result, sent;

    db_run(commit->db, &sent, "SELECT r.pool, min(r.accepted_ms)" FROM_SENT " GROUP BY r.pool",
           NULL, 0);
    db_ask(commit->db, &result,
           "SELECT name, is_held, " POOL_COUNT_COLUMNS ","
           " (SELECT min(accepted_ms) FROM receipts WHERE pool = p.name AND stage = 0"
           " AND state = 0),"
           " (SELECT min(accepted_ms) FROM receipts WHERE pool = p.name AND stage = 2)"
           " FROM pools p WHERE is_retired = 0 ORDER BY name");

    struct pool_vitals *pools = arena_new(&commit->arena, db_rows(&result), sizeof *pools);
    for (size_t i = 0; i < db_rows(&result); i++) {
        take_pool(db_row(&result, i), &pools[i]);
        map_put(by_name, pools[i].record.name, &pools[i]);
    }
    for (size_t i = 0; i < db_rows(&sent); i++) {
        struct db_row row = db_row(&sent, i);
        struct pool_vitals *pool = map_get(by_name, db_take_text(&row));

        if (pool != NULL)
            pool->accepted_ms[STATE_SENT] = db_take_integer(&row);
    }
    query->pools = pools;
    query->pool_count = db_rows(&result);
}

/* Slots and drives */

static void add_drive(struct device_vitals *device, const struct wear *wear,
                      const struct policy *policy)
{
    struct forecast forecast = wear_forecast(wear, policy);
    const int64_t told[GAUGE_COUNT] = {[GAUGE_LIFE_MS] = forecast.days_left * DAY_MS,
                                       [GAUGE_DOCUMENTS_LEFT] = forecast.documents_left,
                                       [GAUGE_OFD_BACKLOG] = wear->ofd_backlog,
                                       [GAUGE_OFD_AGE_MS] = wear_ofd_age_s(wear) * SECOND_MS,
                                       [GAUGE_DRIFT_MS] = llabs(wear_drift_s(wear)) * SECOND_MS};

    for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
        int64_t *worst = &device->gauges[gauge];
        bool is_life = gauge == GAUGE_LIFE_MS || gauge == GAUGE_DOCUMENTS_LEFT;

        if (told[gauge] >= 0)
            *worst =
                is_life && *worst >= 0 ? lesser(*worst, told[gauge]) : greater(*worst, told[gauge]);
    }
}

static void read_slots(struct commit *commit, struct vitals_query *query, const struct map *pools)
{
    struct device_vitals *devices =
        arena_new(&commit->arena, NAMED_DEVICES_MAX + 1, sizeof *devices);
    const struct slot_record *slots = NULL;
    size_t slot_count = slots_read_all(commit, &slots), count = 0;
    struct map by_name = {0};

    query->reconciled_ms = 0;
    for (const struct slot_record *slot = slots; slot < slots + slot_count; slot++) {
        const struct drive_record *drive = &slot->drive;
        struct pool_vitals *pool = map_get(pools, slot->pool);
        struct device_vitals *device = map_get(&by_name, slot->device);

        if (device == NULL && count > NAMED_DEVICES_MAX) {
            device = &devices[NAMED_DEVICES_MAX];
        } else if (device == NULL) {
            device = &devices[count];
            device->name = count++ < NAMED_DEVICES_MAX ? slot->device : OTHER_DEVICES;
            memset(device->gauges, -1, sizeof device->gauges);
            map_put(&by_name, device->name, device);
        }
        device->slots[slot->health]++;
        if (pool != NULL)
            pool->slots[slot->health]++;
        if (drive->id == 0)
            continue;
        add_drive(device, &drive->wear, &query->policy);
        query->reconciled_ms =
            earlier(query->reconciled_ms,
                    drive->reconciled_ms != 0 ? drive->reconciled_ms : drive->attached_ms);
    }
    map_clear(&by_name, NULL);
    query->devices = devices;
    query->device_count = count;
}

/* Reviews. There may be as many as receipts, so it steps from kind to kind along their index. */

static void read_reviews(struct commit *commit, struct vitals_query *query)
{
    struct db_result kinds;

    db_ask(commit->db, &kinds,
           "WITH RECURSIVE kinds (kind) AS ("
           "SELECT min(kind) FROM reviews WHERE closed_ms IS NULL UNION ALL"
           " SELECT (SELECT min(kind) FROM reviews WHERE closed_ms IS NULL AND kind > k.kind)"
           " FROM kinds k WHERE k.kind IS NOT NULL) SELECT kind FROM kinds WHERE kind IS NOT NULL");

    struct review_vitals *reviews = arena_new(&commit->arena, db_rows(&kinds), sizeof *reviews);
    for (size_t i = 0; i < db_rows(&kinds); i++) {
        struct db_result totals;

        reviews[i].kind = (enum reason)db_row(&kinds, i).next->integer;
        DB_ASK(commit->db, &totals,
               "SELECT count(*), count(overdue_ms), min(opened_ms) FROM (SELECT overdue_ms,"
               " opened_ms FROM reviews WHERE closed_ms IS NULL AND kind = $1"
               " ORDER BY kind, id LIMIT $2) t",
               db_integer(reviews[i].kind), db_integer(VITALS_REVIEWS_MAX));
        if (db_rows(&totals) == 0)
            continue;

        struct db_row row = db_row(&totals, 0);
        reviews[i].count = db_take_integer(&row);
        reviews[i].overdue = db_take_integer(&row);
        reviews[i].opened_ms = db_take_integer(&row);
    }
    query->reviews = reviews;
    query->review_count = db_rows(&kinds);
}

/* Subscriptions. An event is undelivered beyond the place, and also where it is set aside. */

static void read_subscriptions(struct commit *commit, struct vitals_query *query)
{
    struct subscription_list list = subscriptions_read_all(commit);
    struct db_result *aside = arena_new(&commit->arena, list.count, sizeof *aside);
    int64_t *undelivered_ms = arena_new(&commit->arena, list.count, sizeof *undelivered_ms);

    for (size_t i = 0; i < list.count; i++)
        DB_RUN(commit->db, &aside[i],
               "SELECT at_ms FROM events"
               " WHERE sequence = (SELECT min(event) FROM deliveries WHERE subscription = $1)",
               db_text(list.records[i].name));
    db_sync(commit->db);
    for (size_t i = 0; i < list.count; i++)
        undelivered_ms[i] = earlier(list.records[i].behind_ms, db_first_integer(&aside[i]));
    query->subscriptions = list;
    query->undelivered_ms = undelivered_ms;
}

static void read_all(struct commit *commit, struct job *base)
{
    struct vitals_query *query = CONTAINER_OF(base, struct vitals_query, job);
    struct db_result attempt, unpruned, live, dead;
    struct map pools = {0};

    /* The condition on `slot` keeps to the drives in service, of all that have ever been. */
    db_run(commit->db, &attempt,
           "SELECT min(attempt_ms) FROM drives WHERE slot > '' AND attempt_receipt IS NOT NULL",
           NULL, 0);
    db_run(commit->db, &unpruned,
           "SELECT at_ms FROM events WHERE sequence > (SELECT pruned_through FROM installation)"
           " AND sequence < (SELECT max(sequence) FROM events) ORDER BY sequence LIMIT 1",
           NULL, 0);
    db_run(commit->db, &live, "SELECT count(*) FROM nodes WHERE is_alive = 1", NULL, 0);
    db_run(commit->db, &dead, "SELECT count(*) FROM nodes WHERE is_alive = 0", NULL, 0);
    read_pools(commit, query, &pools);
    read_slots(commit, query, &pools);
    read_reviews(commit, query);
    read_subscriptions(commit, query);
    map_clear(&pools, NULL);
    query->attempt_ms = db_first_integer(&attempt);
    query->unpruned_ms = db_first_integer(&unpruned);
    query->live_nodes = db_first_integer(&live);
    query->dead_nodes = db_first_integer(&dead);
}

void store_read_vitals(struct store *store, struct vitals_query *query)
{
    static const struct job_kind kind = {.is_query = true, .run = read_all};

    store_submit(store, &query->job, &kind);
}
