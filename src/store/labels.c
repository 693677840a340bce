#include "store/labels.h"

#include <stdlib.h>

enum {
    RUN_MAX = 1024,
    USUAL_STATES = 1U << STATE_QUEUED | 1U << STATE_SENT | 1U << STATE_DONE,
};

/* The condition of the index events_of_rare_types. */
#define IS_RARE "(kind <> 0 OR state = 2 OR state > 3)"

/* $3 is EVENT_RECEIPT. */
#define SELECT_LABELS                                                                              \
    "SELECT e.sequence, e.kind, e.state, CASE WHEN e.kind = $3"                                    \
    " THEN (SELECT pool FROM receipts WHERE sequence = e.receipt)"                                 \
    " ELSE coalesce((SELECT pool FROM rejection_events WHERE event = e.sequence),"                 \
    " (SELECT pool FROM slots WHERE name = e.slot)) END, CASE WHEN e.kind <> $3"                   \
    " THEN (SELECT account FROM rejection_events WHERE event = e.sequence) END FROM events e"

static struct labelled_event take_label(struct db_row row)
{
    struct labelled_event event;

    event.sequence = db_take_integer(&row);
    event.label.kind = (enum event_kind)db_take_integer(&row);
    event.label.state = db_take_integer(&row);
    event.label.pool = db_take_text(&row);
    event.label.account = db_take_text(&row);
    return event;
}

static int by_sequence(const void *a, const void *b)
{
    const struct labelled_event *first = a, *second = b;

    return (first->sequence > second->sequence) - (first->sequence < second->sequence);
}

/* Each result is in the log's order. */
static struct label_run merge(struct commit *commit, const struct db_result *results, size_t count,
                              int64_t through)
{
    size_t rows = 0, taken = 0;

    for (size_t i = 0; i < count; i++)
        rows += db_rows(&results[i]);

    struct labelled_event *items = arena_new(&commit->arena, rows, sizeof *items);
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < db_rows(&results[i]); k++) {
            items[taken] = take_label(db_row(&results[i], k));
            taken += items[taken].sequence <= through;
        }
    }
    if (count > 1 && taken > 1)
        qsort(items, taken, sizeof *items, by_sequence);
    return (struct label_run){items, taken, through};
}

static struct label_run read_in_order(struct commit *commit, const struct event_filter *filter,
                                      int64_t after, int64_t through)
{
    /* This one always runs. The bound spares it the bodies where no one asks for callbacks. */
    static const char for_callbacks[] =
        "SELECT e.sequence, e.kind, e.state, NULL, NULL FROM events e"
        " WHERE e.sequence > $1 AND e.sequence <= $2 AND e.kind = $3 AND e.state >= $4"
        " AND e.receipt <= (SELECT max(receipt) FROM bodies WHERE callback_url IS NOT NULL)"
        " AND (SELECT callback_url FROM bodies WHERE receipt = e.receipt) IS NOT NULL"
        " ORDER BY e.sequence";
    static const char for_others[] =
        SELECT_LABELS " WHERE e.sequence > $1 AND e.sequence <= $2"
                      " AND (e.kind <> $3 OR e.state >= $4) ORDER BY e.sequence";
    bool wants_unfinished = (filter->types.states[EVENT_RECEIPT] & ((1U << STATE_DONE) - 1)) != 0;
    struct db_result result;

    DB_ASK(commit->db, &result, filter->needs_callback ? for_callbacks : for_others,
           db_integer(after), db_integer(through), db_integer(EVENT_RECEIPT),
           db_integer(wants_unfinished ? STATE_QUEUED : STATE_DONE));
    return merge(commit, &result, 1, through);
}

/* Each type has an equal share of the run, which ends where the first of them has used it up. */
static struct label_run read_by_type(struct commit *commit, const struct event_types *types,
                                     int64_t after, int64_t through)
{
    size_t count = 0, asked = 0;

    for (int kind = 0; kind < EVENT_KINDS_MAX; kind++)
        count += (size_t)__builtin_popcount(types->states[kind]);
    if (count == 0)
        return (struct label_run){.through = through};

    struct db_result *results = arena_new(&commit->arena, count, sizeof *results);
    size_t share = RUN_MAX / count;
    for (int kind = 0; kind < EVENT_KINDS_MAX; kind++)
        for (uint32_t states = types->states[kind]; states != 0; states &= states - 1)
            DB_RUN(commit->db, &results[asked++],
                   SELECT_LABELS " WHERE " IS_RARE " AND kind = $4 AND state = $5"
                                 " AND sequence + 0 > $1 ORDER BY sequence + 0 LIMIT $2",
                   db_integer(after), db_integer((int64_t)share), db_integer(EVENT_RECEIPT),
                   db_integer(kind), db_integer(__builtin_ctz(states)));
    db_sync(commit->db);
    for (size_t i = 0; i < count; i++)
        if (db_rows(&results[i]) == share)
            through = lesser(through, db_row(&results[i], share - 1).next->integer);
    return merge(commit, results, count, through);
}

struct label_run labels_read(struct commit *commit, const struct event_filter *filter,
                             int64_t after, int64_t head)
{
    if (filter->needs_callback || (filter->types.states[EVENT_RECEIPT] & USUAL_STATES) != 0)
        return read_in_order(commit, filter, after, lesser(head, after + RUN_MAX));
    return read_by_type(commit, &filter->types, after, head);
}
