#include "admin/metrics_vitals.h"

/* 0 if there is no such thing. Another node's clock may be ahead of this one's. */
static int64_t age_ms(const struct vitals_query *vitals, int64_t since_ms)
{
    return since_ms == 0 ? 0 : greater(vitals->job.now_ms - since_ms, 0);
}

/* Receipts */

static void write_flow(struct exposition *out, const struct vitals_query *vitals)
{
    const struct pool_vitals *first = vitals->pools, *end = first + vitals->pool_count;

    exposition_counter(out, "kvit_receipts_accepted_total", "Installation: receipts accepted.");
    for (const struct pool_vitals *pool = first; pool < end; pool++) {
        int64_t count = 0;

        for (enum state state = STATE_QUEUED; state <= STATE_CANCELLED; state++)
            count += pool->record.receipts[state];
        exposition_put(out, count, LABELS("pool", pool->record.name));
    }
    exposition_counter(out, "kvit_receipts_finished_total",
                       "Installation: receipts that have reached a final state.");
    for (const struct pool_vitals *pool = first; pool < end; pool++)
        for (enum state state = STATE_DONE; state <= STATE_CANCELLED; state++)
            exposition_put(out, pool->record.receipts[state],
                           LABELS("pool", pool->record.name, "state", state_name(state)));
}

static void put_pending(struct exposition *out, const struct pool_vitals *pool,
                        const int64_t by_state[STATE_REVIEW + 1])
{
    for (enum state state = STATE_QUEUED; state <= STATE_REVIEW; state++)
        exposition_put(out, by_state[state],
                       LABELS("pool", pool->record.name, "state", state_name(state)));
}

static void write_backlog(struct exposition *out, const struct vitals_query *vitals)
{
    const struct pool_vitals *first = vitals->pools, *end = first + vitals->pool_count;
    int64_t oldest_ms = 0;

    exposition_gauge(out, "kvit_pending_receipts", "Installation: receipts that are not final.");
    for (const struct pool_vitals *pool = first; pool < end; pool++)
        put_pending(out, pool, pool->record.receipts);
    exposition_gauge(out, "kvit_pending_roubles", "Installation: the sum of their totals.");
    for (const struct pool_vitals *pool = first; pool < end; pool++)
        put_pending(out, pool, pool->record.kopecks);

    exposition_gauge(out, "kvit_pending_age_seconds",
                     "Installation: since the oldest of them was accepted.");
    for (const struct pool_vitals *pool = first; pool < end; pool++) {
        int64_t ages_ms[STATE_REVIEW + 1] = {0};

        for (size_t state = 0; state < COUNT_OF(ages_ms); state++) {
            ages_ms[state] = age_ms(vitals, pool->accepted_ms[state]);
            oldest_ms = greater(oldest_ms, ages_ms[state]);
        }
        put_pending(out, pool, ages_ms);
    }
    exposition_gauge(out, "kvit_oldest_pending_receipt_age_seconds",
                     "Installation: since the oldest receipt that is not final was accepted.");
    exposition_put(out, oldest_ms, NO_LABELS);
    exposition_gauge(out, "kvit_oldest_doubt_age_seconds",
                     "Installation: since the oldest attempt whose result is unknown began.");
    exposition_put(out, age_ms(vitals, vitals->attempt_ms), NO_LABELS);

    exposition_gauge(out, "kvit_pool_held",
                     "Installation: 1 while the pool forms nothing after a restore.");
    for (const struct pool_vitals *pool = first; pool < end; pool++)
        exposition_put(out, pool->is_held, LABELS("pool", pool->record.name));
}

/* Slots and drives */

static void put_slots(struct exposition *out, const char *label, const char *name,
                      const int64_t slots[HEALTH_COUNT])
{
    for (enum health health = HEALTH_STARTING; health <= HEALTH_VACANT; health++)
        exposition_put(out, slots[health], LABELS(label, name, "state", health_name(health)));
}

static void write_fleet(struct exposition *out, const struct vitals_query *vitals)
{
    static const struct {
        const char *name, *help;
    } gauges[GAUGE_COUNT] = {
        [GAUGE_LIFE_MS] =
            {"kvit_drive_life_seconds",
             "Installation: until the device's first drive expires or fills up, in whole days."},
        [GAUGE_DOCUMENTS_LEFT] = {"kvit_drive_documents_left",
                                  "Installation: on the device's fullest drive."},
        [GAUGE_OFD_BACKLOG] = {"kvit_drive_ofd_backlog_documents",
                               "Installation: the most that any of the device's drives has yet to "
                               "send to the OFD."},
        [GAUGE_OFD_AGE_MS] = {"kvit_drive_ofd_backlog_age_seconds",
                              "Installation: of the device's oldest such document."},
        [GAUGE_DRIFT_MS] = {"kvit_drive_clock_drift_seconds",
                            "Installation: by how much the device's worst clock is off."},
    };
    const struct device_vitals *first = vitals->devices, *end = first + vitals->device_count;

    exposition_gauge(out, "kvit_slots", "Installation: a pool's slots.");
    for (size_t i = 0; i < vitals->pool_count; i++)
        put_slots(out, "pool", vitals->pools[i].record.name, vitals->pools[i].slots);
    exposition_gauge(out, "kvit_device_slots", "Installation: a device's slots.");
    for (const struct device_vitals *device = first; device < end; device++)
        put_slots(out, "device", device->name, device->slots);
    for (size_t gauge = 0; gauge < GAUGE_COUNT; gauge++) {
        exposition_gauge(out, gauges[gauge].name, gauges[gauge].help);
        for (const struct device_vitals *device = first; device < end; device++)
            if (device->gauges[gauge] >= 0)
                exposition_put(out, device->gauges[gauge], LABELS("device", device->name));
    }
    exposition_gauge(out, "kvit_nodes", "Installation: nodes that the store knows.");
    exposition_put(out, vitals->live_nodes, LABELS("state", "alive"));
    exposition_put(out, vitals->dead_nodes, LABELS("state", "dead"));
}

/* Reviews */

static void write_reviews(struct exposition *out, const struct vitals_query *vitals)
{
    const struct review_vitals *first = vitals->reviews, *end = first + vitals->review_count;
    int64_t oldest_ms = 0;

    exposition_gauge(out, "kvit_open_reviews", "Installation: open reviews, up to 10,000 a kind.");
    for (const struct review_vitals *review = first; review < end; review++) {
        exposition_put(out, review->count, LABELS("kind", reason_words(review->kind).code));
        oldest_ms = greater(oldest_ms, age_ms(vitals, review->opened_ms));
    }
    exposition_gauge(out, "kvit_overdue_reviews",
                     "Installation: those that have been open for overdue_ms.");
    for (const struct review_vitals *review = first; review < end; review++)
        exposition_put(out, review->overdue, LABELS("kind", reason_words(review->kind).code));
    exposition_gauge(out, "kvit_oldest_review_age_seconds",
                     "Installation: since the oldest open review was opened.");
    exposition_put(out, oldest_ms, NO_LABELS);
}

/* Subscriptions */

static void write_subscriptions(struct exposition *out, const struct vitals_query *vitals)
{
    const struct subscription_record *records = vitals->subscriptions.records;
    size_t count = vitals->subscriptions.count;

    exposition_gauge(out, "kvit_oldest_undelivered_event_age_seconds",
                     "Installation: of the oldest event that the subscription has yet to deliver.");
    for (size_t i = 0; i < count; i++)
        exposition_put(out, age_ms(vitals, vitals->undelivered_ms[i]),
                       LABELS("subscription", records[i].name));
    exposition_gauge(out, "kvit_subscription_up",
                     "Installation: 0 while its receiver takes nothing.");
    for (size_t i = 0; i < count; i++)
        exposition_put(out, records[i].down_ms == 0, LABELS("subscription", records[i].name));
    exposition_gauge(out, "kvit_subscription_paused",
                     "Installation: 1 while an operator has it paused.");
    for (size_t i = 0; i < count; i++)
        exposition_put(out, records[i].is_paused, LABELS("subscription", records[i].name));
    exposition_counter(out, "kvit_events_delivered_total", "Installation: events delivered.");
    for (size_t i = 0; i < count; i++)
        exposition_put(out, records[i].delivered, LABELS("subscription", records[i].name));

    exposition_gauge(out, "kvit_undelivered_events",
                     "Installation: events that wait. Those behind are entries of the log, wanted "
                     "or not.");
    for (size_t i = 0; i < count; i++) {
        const char *name = records[i].name;

        exposition_put(out, records[i].behind, LABELS("subscription", name, "state", "behind"));
        exposition_put(out, records[i].retrying, LABELS("subscription", name, "state", "retrying"));
        exposition_put(out, records[i].in_review, LABELS("subscription", name, "state", "review"));
    }
}

/* What runs by itself. One that is turned off lacks the series that its alert needs. */

static void write_chores(struct exposition *out, const struct vitals_query *vitals)
{
    const struct policy *policy = &vitals->policy;

    exposition_gauge(out, "kvit_oldest_reconciliation_age_seconds",
                     "Installation: the longest that a drive in a slot has gone unreconciled.");
    exposition_put(out, age_ms(vitals, vitals->reconciled_ms), NO_LABELS);
    exposition_gauge(out, "kvit_reconciliation_period_seconds", "Installation: reconcile_ms.");
    if (policy->reconcile_ms > 0)
        exposition_put(out, policy->reconcile_ms, NO_LABELS);
    exposition_gauge(out, "kvit_retention_lag_seconds",
                     "Installation: for how long the oldest event has outlived the retention.");
    if (policy->retention_ms > 0)
        exposition_put(out, greater(age_ms(vitals, vitals->unpruned_ms) - policy->retention_ms, 0),
                       NO_LABELS);
}

void metrics_write_vitals(struct exposition *out, const struct vitals_query *vitals)
{
    write_flow(out, vitals);
    write_backlog(out, vitals);
    write_fleet(out, vitals);
    write_reviews(out, vitals);
    write_subscriptions(out, vitals);
    write_chores(out, vitals);
}
