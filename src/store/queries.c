#include "store/queries.h"

#include <stdlib.h>

#include "store/events.h"
#include "store/pools.h"
#include "store/receipts.h"
#include "store/slots.h"
#include "store/stretches.h"

/* There is no index by slot: it would grow in one place per slot. A page looks at this many. */
enum { SLOT_SCAN_MAX = 20000 };

/* A page of a list by total reads this many of the stretches that have the total. */
enum { STRETCHES_MAX = 200 };

static void read_waiting(struct commit *commit, const struct receipt_record *record,
                         struct waiting_record *waiting)
{
    struct db_result wait, pool;

    pools_ask_held(commit, &pool, record->pool);
    DB_ASK(commit->db, &wait, "SELECT length(predecessor) FROM waits WHERE receipt = $1",
           db_integer(record->sequence));
    waiting->is_held = db_rows(&wait) == 1 && db_first_integer(&wait) == 0;
    waiting->is_pool_held = db_first_integer(&pool) != 0;
    waiting->follows = db_first_integer(&wait) != 0;
    slots_count(commit, record->pool, record->schedule.slot, record->formats, waiting->slots);
}

static void read_details(struct commit *commit, struct receipt_query *query)
{
    const struct receipt_record *record = &query->record;
    struct db_result body, reversals, events;

    /* Without the + 0, PostgreSQL would walk the whole table in order rather than sort a few. */
    DB_RUN(commit->db, &reversals,
           "SELECT id FROM receipts WHERE repairs = $1 ORDER BY sequence + 0",
           db_blob(&record->id, sizeof record->id));
    DB_RUN(commit->db, &body, "SELECT request FROM bodies WHERE receipt = $1",
           db_integer(record->sequence));
    DB_ASK(commit->db, &events,
           "SELECT version, at_ms, state, reason, slot, detail FROM events"
           " WHERE receipt = $1 AND kind = $2 ORDER BY sequence + 0",
           db_integer(record->sequence), db_integer(EVENT_RECEIPT));
    query->request = db_rows(&body) == 0 ? (struct bytes){0} : body.values[0].bytes;

    struct uuid *ids = arena_new(&commit->arena, db_rows(&reversals), sizeof *ids);
    for (size_t i = 0; i < db_rows(&reversals); i++) {
        struct db_row row = db_row(&reversals, i);

        db_take_fixed(&row, &ids[i], sizeof ids[i]);
    }
    query->reversals = ids;
    query->reversal_count = db_rows(&reversals);

    struct change_record *history = arena_new(&commit->arena, db_rows(&events), sizeof *history);
    for (size_t i = 0; i < db_rows(&events); i++) {
        struct db_row row = db_row(&events, i);

        history[i].version = db_take_integer(&row);
        history[i].at_ms = db_take_integer(&row);
        history[i].state = (enum state)db_take_integer(&row);
        history[i].reason = (enum reason)db_take_integer(&row);
        history[i].slot = db_take_text(&row);
        history[i].detail = db_take_text(&row);
    }
    query->history = history;
    query->history_count = db_rows(&events);
    if (record->life.state == STATE_QUEUED)
        read_waiting(commit, record, &query->waiting);
}

static void get(struct commit *commit, struct job *base)
{
    struct receipt_query *query = CONTAINER_OF(base, struct receipt_query, job);
    struct db_result result;

    DB_ASK(commit->db, &result, SELECT_RECORD_BY_ID,
           db_blob(query->id.bytes, sizeof query->id.bytes));
    query->is_found = db_rows(&result) == 1;
    if (!query->is_found)
        return;

    struct db_row row = db_row(&result, 0);
    receipts_take_record(&row, &query->record);
    if (query->wants_details)
        read_details(commit, query);
}

void store_get_receipt(struct store *store, struct receipt_query *query)
{
    static const struct job_kind kind = {.is_query = true, .run = get};

    store_submit(store, &query->job, &kind);
}

/*
 * A list is made in two steps. The narrowest index at hand gives candidates, in order, and then
 * each candidate is held against every condition.
 */

/*
 * A caller is given an id in its stead, since the sequence tells how much others send. In a list
 * that has the newest first both are negated, so that every list goes upwards. A list by total goes
 * by the sequence alone.
 */
struct list_cursor {
    int64_t accepted_ms, sequence;
};

struct candidate {
    struct list_cursor place;
    bool is_likely; /* it meets the conditions that its query could check */
};

struct candidates {
    struct buffer items;
    struct list_cursor after;
    size_t most;       /* only the earliest are kept */
    int64_t direction; /* 1, or -1 for the newest first */
};

static int compare_places(const void *a, const void *b)
{
    const struct list_cursor *first = a, *second = b;

    if (first->accepted_ms != second->accepted_ms)
        return first->accepted_ms < second->accepted_ms ? -1 : 1;
    return (first->sequence > second->sequence) - (first->sequence < second->sequence);
}

static size_t count_of(const struct candidates *candidates)
{
    return BUFFER_COUNT(&candidates->items, struct candidate);
}

static void add_candidate(struct candidates *candidates, struct db_row row)
{
    struct candidate candidate;

    candidate.place.accepted_ms = candidates->direction * db_take_integer(&row);
    candidate.place.sequence = candidates->direction * db_take_integer(&row);
    candidate.is_likely = db_take_integer(&row) != 0;
    buffer_add(&candidates->items, &candidate, sizeof candidate);
}

static void add_candidates(struct candidates *candidates, const struct db_result *result)
{
    for (size_t i = 0; i < db_rows(result); i++)
        add_candidate(candidates, db_row(result, i));
}

static void keep_earliest(struct candidates *candidates)
{
    if (count_of(candidates) == 0)
        return;
    qsort(candidates->items.data, count_of(candidates), sizeof(struct candidate), compare_places);
    if (count_of(candidates) > candidates->most)
        candidates->items.size = candidates->most * sizeof(struct candidate);
}

static void find_by_id(struct commit *commit, const struct list_query *query,
                       struct candidates *candidates)
{
    struct db_result *results = arena_new(&commit->arena, query->id_count, sizeof *results);

    for (size_t i = 0; i < query->id_count; i++)
        DB_RUN(commit->db, &results[i],
               "SELECT accepted_ms, sequence, 1 FROM receipts r WHERE id = $1 AND " NOT_AWAITED,
               db_blob(query->ids[i].bytes, sizeof query->ids[i].bytes));
    db_sync(commit->db);
    for (size_t i = 0; i < query->id_count; i++)
        add_candidates(candidates, &results[i]);
}

static void find_by_document(struct commit *commit, const struct list_query *query,
                             struct candidates *candidates)
{
    struct db_result result;

    DB_ASK(commit->db, &result,
           WITH_DOCUMENT_STRETCHES " SELECT r.accepted_ms, r.sequence, 1" FROM_FORMED
                                   " AND r.drive = (SELECT id FROM drives WHERE serial = $1)"
                                   " AND r.document_number = $2 LIMIT 1",
           db_text(query->serial), db_integer(query->number));
    add_candidates(candidates, &result);
}

#define SELECT_IN_STATE                                                                            \
    "SELECT accepted_ms, sequence,"                                                                \
    " CASE WHEN $8 IS NULL THEN 1 WHEN slot = $8 THEN 1 ELSE 0 END FROM receipts"                  \
    " WHERE pool = $1 AND stage = $2 AND state = $2 AND accepted_ms >= $3 AND accepted_ms <= $4"

static void find_in_state(struct commit *commit, const struct list_query *query,
                          struct candidates *candidates, const char *pool, enum state state)
{
    static const char upwards[] = SELECT_IN_STATE
        " AND (accepted_ms > $5 OR sequence > $6) ORDER BY accepted_ms, sequence LIMIT $7";
    static const char downwards[] =
        SELECT_IN_STATE " AND (accepted_ms < $5 OR sequence < $6) ORDER BY accepted_ms DESC, "
                        "sequence DESC LIMIT $7";
    const struct candidate *found = BUFFER_ITEMS(&candidates->items, struct candidate);
    int64_t direction = candidates->direction, near_ms = direction * candidates->after.accepted_ms;
    int64_t far_ms = direction * (count_of(candidates) == candidates->most
                                      ? found[candidates->most - 1].place.accepted_ms
                                      : INT64_MAX);
    struct db_result result;

    DB_ASK(commit->db, &result, query->is_newest_first ? downwards : upwards, db_text(pool),
           db_integer(state), db_integer(greater(query->from_ms, lesser(near_ms, far_ms))),
           db_integer(lesser(query->to_ms - 1, greater(near_ms, far_ms))), db_integer(near_ms),
           db_integer(direction * candidates->after.sequence),
           db_integer((int64_t)candidates->most), db_text(query->slot));
    add_candidates(candidates, &result);
    if (db_rows(&result) > 0)
        keep_earliest(candidates);
}

static bool wants_pool(const struct list_query *query, const char *pool)
{
    for (size_t i = 0; i < query->pool_count; i++)
        if (text_equal(pool, query->pools[i]))
            return true;
    return false;
}

static void find_sent(struct commit *commit, const struct list_query *query,
                      struct candidates *candidates)
{
    struct db_result result;

    DB_ASK(commit->db, &result,
           "SELECT r.pool, r.accepted_ms, r.sequence, 1" FROM_SENT
           " AND CASE WHEN r.accepted_ms >= $1 AND r.accepted_ms < $2"
           " AND (r.accepted_ms * $4, r.sequence * $4) > ($5, $6) THEN 1 ELSE 0 END = 1"
           " AND ($3 IS NULL OR d.slot = $3)",
           db_integer(query->from_ms), db_integer(query->to_ms), db_text(query->slot),
           db_integer(candidates->direction), db_integer(candidates->after.accepted_ms),
           db_integer(candidates->after.sequence));
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);

        if (wants_pool(query, db_take_text(&row)))
            add_candidate(candidates, row);
    }
    keep_earliest(candidates);
}

static void find_by_total(struct commit *commit, const struct list_query *query,
                          struct candidates *candidates)
{
    int64_t direction = candidates->direction;
    size_t read = 0, likely = 0;
    struct db_result stretches, result;

    DB_ASK(commit->db, &stretches,
           WITH_TOTAL_STRETCHES
           " SELECT n FROM stretches WHERE n * $2 >= $3 AND (SELECT 1 FROM receipts r"
           " WHERE " TOTAL_STRETCH_OF_R
           " = n AND r.total_kopecks = $1 LIMIT 1) = 1 ORDER BY n * $2",
           db_integer(query->total_kopecks), db_integer(direction),
           db_integer(candidates->after.sequence / TOTAL_STRETCH));
    for (; read < db_rows(&stretches) && read < STRETCHES_MAX && likely <= query->limit &&
           count_of(candidates) < SLOT_SCAN_MAX;
         read++) {
        DB_ASK(commit->db, &result,
               "SELECT 0, sequence, CASE WHEN accepted_ms >= $5 AND accepted_ms < $6"
               " AND ((1 << CAST(state AS int)) & $7) <> 0 AND ($8 IS NULL OR slot = $8)"
               " AND ($9 IS NULL OR pool = $9) THEN 1 ELSE 0 END FROM receipts r"
               " WHERE " TOTAL_STRETCH_OF_R " = $1 AND total_kopecks = $2"
               " AND sequence * $3 > $4",
               *db_row(&stretches, read).next, db_integer(query->total_kopecks),
               db_integer(direction), db_integer(candidates->after.sequence),
               db_integer(query->from_ms), db_integer(query->to_ms), db_integer(query->states),
               db_text(query->slot), db_text(query->pool_count == 1 ? query->pools[0] : NULL));
        add_candidates(candidates, &result);
        for (size_t i = 0; i < db_rows(&result); i++)
            likely += (size_t)db_row(&result, i).next[2].integer;
    }
    keep_earliest(candidates);
    if (read < db_rows(&stretches))
        candidates->most = count_of(candidates);
}

static void find_candidates(struct commit *commit, const struct list_query *query,
                            struct candidates *candidates)
{
    if (query->ids != NULL) {
        find_by_id(commit, query, candidates);
        keep_earliest(candidates);
    } else if (query->serial != NULL) {
        find_by_document(commit, query, candidates);
    } else if (query->has_total) {
        candidates->after.accepted_ms = 0;
        find_by_total(commit, query, candidates);
    } else {
        candidates->most = query->slot != NULL ? SLOT_SCAN_MAX : query->limit + 1;
        if (query->states & 1U << STATE_SENT)
            find_sent(commit, query, candidates);
        for (size_t i = 0; i < query->pool_count; i++)
            for (int state = 0; state < STATE_COUNT; state++)
                if (state != STATE_SENT && query->states & 1U << state)
                    find_in_state(commit, query, candidates, query->pools[i], (enum state)state);
    }
}

static bool is_wanted(const struct list_query *query, const struct receipt_record *record)
{
    return wants_pool(query, record->pool) && (query->states & 1U << record->life.state) != 0 &&
           record->accepted_ms >= query->from_ms && record->accepted_ms < query->to_ms &&
           (!query->has_total || record->total_kopecks == query->total_kopecks) &&
           (query->slot == NULL || text_equal(record->slot, query->slot)) &&
           (query->serial == NULL || (text_equal(record->attributes.serial, query->serial) &&
                                      record->attributes.number == query->number));
}

static void read_record(struct commit *commit, struct db_result *result, int64_t sequence)
{
    DB_RUN(commit->db, result, SELECT_RECORD " WHERE r.sequence = $1", db_integer(llabs(sequence)));
}

static bool take_record(const struct db_result *result, struct receipt_record *record)
{
    if (db_rows(result) == 0)
        return false;
    struct db_row row = db_row(result, 0);
    receipts_take_record(&row, record);
    return true;
}

/* False if there is no such receipt. */
static bool find_place(struct commit *commit, struct uuid id, struct candidates *candidates)
{
    struct list_cursor *place = &candidates->after;
    struct db_result result;

    *place = (struct list_cursor){-INT64_MAX, -INT64_MAX};
    if (memcmp(&id, &(struct uuid){0}, sizeof id) == 0)
        return true;
    DB_ASK(commit->db, &result, "SELECT accepted_ms, sequence FROM receipts WHERE id = $1",
           db_blob(&id, sizeof id));
    if (db_rows(&result) == 0)
        return false;

    struct db_row row = db_row(&result, 0);
    place->accepted_ms = candidates->direction * db_take_integer(&row);
    place->sequence = candidates->direction * db_take_integer(&row);
    return true;
}

/* Reads, in one round, up to `room` candidates from `*next` on. Returns how many. */
static size_t read_next(struct commit *commit, struct candidates *candidates, size_t *next,
                        struct db_result *results, size_t room)
{
    size_t count = 0;

    for (; *next < count_of(candidates) && count < room; ++*next) {
        const struct candidate *candidate =
            &BUFFER_ITEMS(&candidates->items, struct candidate)[*next];

        if (compare_places(&candidate->place, &candidates->after) <= 0)
            continue;
        candidates->after = candidate->place;
        if (candidate->is_likely)
            read_record(commit, &results[count++], candidate->place.sequence);
    }
    db_sync(commit->db);
    return count;
}

static void list(struct commit *commit, struct job *base)
{
    struct list_query *query = CONTAINER_OF(base, struct list_query, job);
    struct receipt_record *records = arena_new(&commit->arena, query->limit, sizeof *records);
    struct db_result *results = arena_new(&commit->arena, query->limit, sizeof *results);
    struct candidates candidates = {.most = SIZE_MAX, .direction = query->is_newest_first ? -1 : 1};
    size_t next = 0;

    if (find_place(commit, query->after, &candidates))
        find_candidates(commit, query, &candidates);
    query->records = records;
    query->count = 0;
    while (next < count_of(&candidates) && query->count < query->limit) {
        size_t asked = read_next(commit, &candidates, &next, results, query->limit - query->count);

        for (size_t i = 0; i < asked; i++)
            query->count += take_record(&results[i], &records[query->count]) &&
                            is_wanted(query, &records[query->count]);
    }
    query->has_more = next < count_of(&candidates) || next == candidates.most;
    if (query->has_more) {
        struct receipt_record last;
        struct db_result result;

        read_record(commit, &result, candidates.after.sequence);
        db_sync(commit->db);
        if (take_record(&result, &last))
            query->next = last.id;
    }
    buffer_clear(&candidates.items);
}

void store_list_receipts(struct store *store, struct list_query *query)
{
    static const struct job_kind kind = {.is_query = true, .run = list};

    store_submit(store, &query->job, &kind);
}
