#include "history.h"

#include "backups.h"
#include "checker.h"
#include "disk.h"
#include "evidence.h"
#include "oversight.h"
#include "racks.h"
#include "store/events.h"
#include "store/receipts.h"
#include "store/totals.h"
#include "tally.h"
#include "world.h"

static int64_t last_event;

/* From `receipts r`. The request of a reversal names the document that it reverses. */
#define ORDER_COLUMNS                                                                              \
    "r.external_id, CASE WHEN r.repairs IS NOT NULL THEN r.id END, CASE WHEN r.repairs IS NOT "    \
    "NULL"                                                                                         \
    " THEN (SELECT request FROM bodies WHERE receipt = r.sequence) END"

/* One that has lost its request to retention has been seen with it. */
static struct order *find_reversal(const char *id)
{
    for (int64_t number = 1; number <= book_order_count(); number++)
        if (text_equal(book_order(number)->id, id))
            return book_order(number);
    UNREACHABLE();
}

static struct order *take_reversal(struct bytes id, struct bytes request)
{
    struct json *named;
    struct uuid uuid;

    CHECK(id.size == sizeof uuid);
    memcpy(&uuid, id.data, sizeof uuid);
    if (request.size == 0)
        return find_reversal(uuid_format(uuid).text);
    CHECK(json_parse(request, &named, &(struct error){0}));

    struct order *order = evidence_note_reversal(book_paper_in(named), uuid_format(uuid).text);
    json_free(named);
    return order;
}

static struct order *take_order(struct db_row *row)
{
    struct bytes external_id = db_take(row)->bytes, id = db_take(row)->bytes;
    struct bytes request = db_take(row)->bytes;

    return id.size > 0 ? take_reversal(id, request) : book_find_order(external_id);
}

static struct paper *take_paper(struct db_row *row)
{
    const char *serial = db_take_text(row);
    int64_t number = db_take_integer(row), sign = db_take_integer(row);

    return serial == NULL || number == 0 ? NULL : book_find_paper(serial, number, sign);
}

/* Returns the rest of the row. */
static struct db_row read_event(struct db_row row, enum event_kind *kind,
                                struct checker_change *change)
{
    last_event = db_take_integer(&row);
    *kind = (enum event_kind)db_take_integer(&row);
    change->version = db_take_integer(&row);
    change->state = (enum state)db_take_integer(&row);
    change->reason = (enum reason)db_take_integer(&row);
    change->slot = plan_find_slot(db_take_text(&row));
    change->device_code = db_take_integer(&row);
    return row;
}

static void end_reading(struct db *db)
{
    struct error error;

    REQUIRE(db_commit(db, &error) == DB_FINE, PROMISE_STORED, "the store cannot be read: %s",
            error.text);
}

static void follow_fleet(struct db *db, struct arena *arena)
{
    struct db_result slots, drives, held;
    enum mode modes[PLAN_SLOTS_MAX] = {MODE_WORKING};

    db_begin(db, arena);
    db_run(db, &slots, "SELECT name, mode FROM slots", NULL, 0);
    db_run(db, &drives,
           "SELECT serial, slot, written_off_ms, is_unread, first_number, last_number,"
           " reconciled_number, retired_ms FROM drives",
           NULL, 0);
    db_ask(db, &held, "SELECT 1 FROM pools WHERE is_held = 1");
    end_reading(db);
    book.is_held = db_rows(&held) > 0;
    book.awaited = NULL;
    for (size_t i = 0; i < db_rows(&slots); i++) {
        struct db_row row = db_row(&slots, i);
        int slot = plan_find_slot(db_take_text(&row));

        modes[slot] = (enum mode)db_take_integer(&row);
    }
    for (int slot = 0; slot < plan->slot_count; slot++)
        book.slots[slot].mode = modes[slot];
    for (size_t i = 0; i < db_rows(&drives); i++) {
        struct db_row row = db_row(&drives, i);
        struct drive *drive = book_find_drive(db_take_text(&row));
        struct oversight_drive stored = {.is_in_service = db_take_text(&row) != NULL};

        stored.is_written_off = db_take_integer(&row) != 0;
        stored.is_unread = db_take_integer(&row) != 0;
        stored.first_number = (uint32_t)db_take_integer(&row);
        stored.last_number = (uint32_t)db_take_integer(&row);
        stored.reconciled_number = (uint32_t)db_take_integer(&row);
        if (db_take_integer(&row) == 0 && !stored.is_in_service)
            book.awaited = drive;
        oversight_note_drive(drive, &stored);
    }
}

/* Comes after the commit's receipts, since what a review is about may have changed with it. */
static void follow_reviews(struct db *db, struct arena *arena, int64_t after)
{
    struct db_result result;

    db_begin(db, arena);
    DB_ASK(db, &result,
           "SELECT e.sequence, v.kind, v.subject, s.serial, s.document_number, s.document_sign,"
           " " ORDER_COLUMNS " FROM events e JOIN reviews v ON v.id = e.review"
           " LEFT JOIN strays s ON s.review = v.id AND v.kind = $3"
           " LEFT JOIN receipts r ON r.sequence = v.receipt WHERE e.sequence > $1 AND e.kind = $2",
           db_integer(after), db_integer(EVENT_REVIEW_OPENED), db_integer(REASON_REPAIR));
    end_reading(db);
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);
        int64_t event = db_take_integer(&row);
        enum reason kind = (enum reason)db_take_integer(&row);
        const char *subject = db_take_text(&row);
        struct paper *paper = take_paper(&row);

        tally("review", reason_words(kind).code);
        oversight_note_review(kind, subject);
        if (kind == REASON_REPAIR) {
            evidence_note_repair(take_order(&row), paper, event);
            backups_may_take();
        }
    }
}

/* Returns the kinds of the events, as a set of bits. */
static unsigned follow_others(const struct db_result *events)
{
    unsigned kinds = 0;

    for (size_t i = 0; i < db_rows(events); i++) {
        struct checker_change change;
        enum event_kind kind;

        read_event(db_row(events, i), &kind, &change);
        kinds |= 1U << kind;
        if (kind == EVENT_REVIEW_OPENED && reason_is_block(change.reason))
            checker_note_block(change.slot, change.reason);
        if (kind == EVENT_SLOT)
            oversight_note_slot(change.slot, change.reason);
        if (kind == EVENT_IGNORED && change.slot >= 0)
            tally("verdict", "stale");
        if (kind == EVENT_REVIEW_OVERDUE)
            tally("review", "overdue");
    }
    return kinds;
}

static size_t follow_receipts(const struct db_result *events)
{
    size_t count = 0;

    for (size_t i = 0; i < db_rows(events); i++) {
        struct checker_change change;
        enum event_kind kind;
        struct db_row rest = read_event(db_row(events, i), &kind, &change);

        if (kind != EVENT_RECEIPT)
            continue;
        change.document = take_paper(&rest);
        checker_note_change(take_order(&rest), &change);
        count++;
    }
    return count;
}

size_t history_follow(struct db *db, bool has_committed, bool reads_fleet)
{
    struct arena arena = {0};
    struct db_result events;
    int64_t after = last_event;

    db_begin(db, &arena);
    DB_ASK(db, &events,
           "SELECT e.sequence, e.kind, e.version, e.state, e.reason, e.slot, r.error_code,"
           " CASE WHEN e.state = $2 THEN (SELECT serial FROM drives WHERE id = r.drive) END,"
           " r.document_number, r.document_sign, " ORDER_COLUMNS
           " FROM events e LEFT JOIN receipts r ON r.sequence = e.receipt"
           " WHERE e.sequence > $1 ORDER BY e.sequence",
           db_integer(after), db_integer(STATE_DONE));
    end_reading(db);
    REQUIRE(db_rows(&events) == 0 || !has_committed || disk_is_flushed(), PROMISE_FLUSHED,
            "a commit has returned before its flush");
    for (int slot = 0; slot < plan->slot_count; slot++) {
        racks_look(slot);
        book.slots[slot].mode_before = book.slots[slot].mode;
        book.slots[slot].trouble_before = book.slots[slot].trouble;
    }

    unsigned kinds = follow_others(&events);
    if (reads_fleet || (kinds & ~(1U << EVENT_RECEIPT)) != 0)
        follow_fleet(db, &arena);

    size_t changes = follow_receipts(&events);
    if (kinds & 1U << EVENT_REVIEW_OPENED)
        follow_reviews(db, &arena, after);
    arena_clear(&arena);
    return changes;
}

int64_t history_place(void)
{
    return last_event;
}

void history_go_back(int64_t place)
{
    last_event = place;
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

/* Whatever has befallen the folds, each grain has each receipt before their mark exactly once. */
static void compare_totals(const struct db_result *rows, int64_t folded)
{
    int64_t counts[GRAIN_END] = {0};

    for (size_t i = 0; i < db_rows(rows); i++) {
        struct db_row row = db_row(rows, i);
        int64_t grain = db_take_integer(&row);
        struct bytes packed = db_take(&row)->bytes;

        for (struct abacus_line line; abacus_unpack(&packed, &line);)
            counts[grain] += line.heading.share == SHARE_WHOLE ? line.figures.receipts : 0;
    }
    for (int grain = 0; grain <= GRAIN_DRIVES + GRAIN_MONTHLY; grain++)
        REQUIRE(counts[grain] == folded, PROMISE_COUNTS, "the totals have %lld receipts of %lld",
                (long long)counts[grain], (long long)folded);
}

void history_compare(struct db *db)
{
    struct arena arena = {0};
    struct db_result receipts, pools, totals, folded, pruned, misfiled;

    db_begin(db, &arena);
    db_run(db, &receipts,
           "SELECT " ORDER_COLUMNS ", version, state FROM receipts r WHERE version > 0", NULL, 0);
    db_run(db, &pools,
           "SELECT queued, sent, review, done, failed, cancelled FROM pools ORDER BY name", NULL,
           0);
    db_run(db, &pruned, "SELECT pruned_through FROM installation", NULL, 0);
    db_run(db, &totals, "SELECT grain, lines FROM totals", NULL, 0);
    db_run(db, &misfiled,
           "SELECT count(*) FROM receipts WHERE version > 0 AND coalesce(stage, -1) <> CASE"
           " WHEN sequence IN (SELECT r.sequence" FROM_SENT ") THEN 0 ELSE state END",
           NULL, 0);
    DB_ASK(db, &folded,
           "SELECT (SELECT sum(done) FROM pools) - count(*) FROM events WHERE kind = $1"
           " AND state = $2 AND sequence > (SELECT folded_through FROM installation)",
           db_integer(EVENT_RECEIPT), db_integer(STATE_DONE));
    end_reading(db);
    compare_receipts(&receipts);
    compare_pools(&pools);
    REQUIRE(db_first_integer(&misfiled) == 0, PROMISE_COUNTS, "%lld receipts would be in no list",
            (long long)db_first_integer(&misfiled));
    compare_totals(&totals, db_first_integer(&folded));
    if (db_first_integer(&pruned) > 0)
        tally("effect", "log_pruned");
    arena_clear(&arena);
}
