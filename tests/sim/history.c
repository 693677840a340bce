#include "history.h"

#include "checker.h"
#include "disk.h"
#include "store/events.h"
#include "tally.h"
#include "world.h"

static int64_t last_event;

struct event {
    enum event_kind kind;
    struct order *order;
    struct checker_change change;
};

static struct order *take_order(struct db_row *row)
{
    return book_find_order(db_take(row)->bytes);
}

static struct event read_event(struct db_row row)
{
    struct event event;

    last_event = db_take_integer(&row);
    event.kind = (enum event_kind)db_take_integer(&row);
    event.order = take_order(&row);
    event.change.version = db_take_integer(&row);
    event.change.state = (enum state)db_take_integer(&row);
    event.change.reason = (enum reason)db_take_integer(&row);
    event.change.slot = plan_find_slot(db_take_text(&row));
    event.change.device_code = db_take_integer(&row);
    return event;
}

static void end_reading(struct db *db)
{
    struct error error;

    REQUIRE(db_commit(db, &error) == DB_FINE, PROMISE_STORED, "the store cannot be read: %s",
            error.text);
}

static bool is_block(enum reason reason)
{
    return reason >= REASON_FOREIGN_DOCUMENT;
}

size_t history_follow(struct db *db, bool has_committed)
{
    struct arena arena = {0};
    struct db_result result;

    db_begin(db, &arena);
    DB_ASK(db, &result,
           "SELECT e.sequence, e.kind, r.external_id, e.version, e.state, e.reason, e.slot,"
           " r.error_code FROM events e LEFT JOIN receipts r ON r.sequence = e.receipt"
           " WHERE e.sequence > $1 ORDER BY e.sequence",
           db_integer(last_event));
    end_reading(db);

    size_t count = db_rows(&result), changes = 0;
    REQUIRE(count == 0 || !has_committed || disk_is_flushed(), PROMISE_FLUSHED,
            "a commit has returned before its flush");
    for (size_t i = 0; i < count; i++) {
        struct event event = read_event(db_row(&result, i));

        if (event.kind == EVENT_REVIEW_OPENED && is_block(event.change.reason))
            checker_note_block(event.change.slot, event.change.reason);
    }
    for (size_t i = 0; i < count; i++) {
        struct event event = read_event(db_row(&result, i));

        changes += event.kind == EVENT_RECEIPT;
        if (event.kind == EVENT_RECEIPT)
            checker_note_change(event.order, &event.change);
        if (event.kind == EVENT_IGNORED && event.change.slot >= 0)
            tally("verdict", "stale");
    }
    arena_clear(&arena);
    return changes;
}

static void compare_receipts(const struct db_result *rows)
{
    int64_t stored = 0;

    for (int64_t number = 1; number <= book_order_count(); number++)
        stored += book_order(number)->version > 0;
    REQUIRE((int64_t)db_rows(rows) == stored, PROMISE_STORED,
            "%lld receipts were committed, and the store has %zu", (long long)stored,
            db_rows(rows));
    for (size_t i = 0; i < db_rows(rows); i++) {
        struct db_row row = db_row(rows, i);
        const struct order *order = take_order(&row);
        int64_t version = db_take_integer(&row), state = db_take_integer(&row);

        REQUIRE(version == order->version && state == order->state,
                version < order->version ? PROMISE_STORED : PROMISE_EVENTS,
                ORDER " has version %lld, and by its events %lld", NUMBER(order),
                (long long)version, (long long)order->version);
    }
}

static void compare_pools(const struct db_result *rows)
{
    int64_t counts[PLAN_POOLS_MAX][STATE_COUNT] = {0};

    for (int64_t number = 1; number <= book_order_count(); number++)
        counts[book_order(number)->pool][book_order(number)->state] +=
            book_order(number)->version > 0;
    for (size_t pool = 0; pool < db_rows(rows); pool++) {
        struct db_row row = db_row(rows, pool);

        for (enum state state = 0; (int)state < STATE_COUNT; state++)
            REQUIRE(db_take_integer(&row) == counts[pool][state], PROMISE_COUNTS,
                    "%s miscounts its %lld %s receipts", plan->pools[pool].name,
                    (long long)counts[pool][state], state_name(state));
    }
}

void history_compare(struct db *db)
{
    struct arena arena = {0};
    struct db_result receipts, pools;

    db_begin(db, &arena);
    db_run(db, &receipts, "SELECT external_id, version, state FROM receipts WHERE version > 0",
           NULL, 0);
    db_run(db, &pools,
           "SELECT queued, sent, review, done, failed, cancelled FROM pools ORDER BY name", NULL,
           0);
    db_sync(db);
    end_reading(db);
    compare_receipts(&receipts);
    compare_pools(&pools);
    arena_clear(&arena);
}
