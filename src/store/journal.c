#include "store/journal.h"

#include "store/labels.h"
#include "store/receipts.h"
#include "store/reviews.h"

enum { PAGE_RUNS = 8 }; /* of labels, that one page looks through */

struct journal_bounds journal_bounds(struct commit *commit)
{
    struct journal_bounds bounds = {0};
    struct db_result result;

    db_ask(commit->db, &result,
           "SELECT incarnation, pruned_through, (SELECT max(sequence) FROM events)"
           " FROM installation");
    if (db_rows(&result) == 0)
        return bounds;

    struct db_row row = db_row(&result, 0);
    bounds.incarnation = db_take_integer(&row);
    bounds.pruned = db_take_integer(&row);
    bounds.head = greater(db_take_integer(&row), bounds.pruned);
    return bounds;
}

/* Whole events */

/* The narrow row, between the round that reads it and the one that reads its subject. */
struct reading {
    struct db_result result;
    int64_t receipt, review;
    enum reason reason;
    const char *slot, *detail;
};

static void take_row(struct commit *commit, struct reading *reading, struct event_record *event)
{
    struct db_row row = db_row(&reading->result, 0);

    event->sequence = db_take_integer(&row);
    event->incarnation = db_take_integer(&row);
    event->at_ms = db_take_integer(&row);
    event->kind = (enum event_kind)db_take_integer(&row);
    event->state = db_take_integer(&row);
    event->version = db_take_integer(&row);
    reading->receipt = db_take_integer(&row);
    reading->review = db_take_integer(&row);
    reading->reason = (enum reason)db_take_integer(&row);
    reading->slot = db_take_text(&row);
    reading->detail = db_take_text(&row);

    switch (event_topic(event->kind)) {
    case TOPIC_RECEIPT:
        DB_RUN(commit->db, &reading->result, SELECT_RECORD " WHERE r.sequence = $1",
               db_integer(reading->receipt));
        break;
    case TOPIC_COMMAND:
        DB_RUN(commit->db, &reading->result,
               "SELECT account, source, pool, external_id, correlation_id, code, detail, errors,"
               " review FROM rejection_events WHERE event = $1",
               db_integer(event->sequence));
        break;
    case TOPIC_SLOT:
        DB_RUN(commit->db, &reading->result, "SELECT max(pool) FROM slots WHERE name = $1",
               db_text(reading->slot));
        break;
    case TOPIC_REVIEW:
    case TOPIC_NONE:
        break;
    }
}

/* All that ever changes in a receipt is either in the event or written with its final state. */
static void take_receipt(struct commit *commit, const struct reading *reading,
                         struct event_record *event)
{
    struct receipt_record *record = arena_new(&commit->arena, 1, sizeof *record);
    struct db_row row = db_row(&reading->result, 0);

    receipts_take_record(&row, record);
    record->life.state = (enum state)event->state;
    record->life.version = event->version;
    record->life.reason = reading->reason;
    record->changed_ms = event->at_ms;
    record->slot = reading->slot;
    event->receipt = record;
}

static void take_rejection(struct commit *commit, const struct reading *reading,
                           struct event_record *event)
{
    struct rejection *rejection = arena_new(&commit->arena, 1, sizeof *rejection);
    struct db_row row = db_row(&reading->result, 0);

    rejection->account = db_take_text(&row);
    rejection->source = db_take_text(&row);
    rejection->pool = db_take_text(&row);
    rejection->external_id = db_take_text(&row);
    rejection->correlation_id = db_take_text(&row);
    rejection->code = db_take_text(&row);
    rejection->detail = db_take_text(&row);
    rejection->errors = db_take_text(&row);
    rejection->review = db_take_integer(&row);
    event->rejection = rejection;
}

static void take_slot(struct commit *commit, const struct reading *reading,
                      struct event_record *event)
{
    struct slot_record *slot = arena_new(&commit->arena, 1, sizeof *slot);
    struct db_row row = db_row(&reading->result, 0);

    *slot = (struct slot_record){.name = reading->slot,
                                 .pool = db_take_text(&row),
                                 .health = (enum health)event->state,
                                 .reason = reading->reason,
                                 .detail = reading->detail};
    event->slot = slot;
}

static bool take_review(struct commit *commit, const struct reading *reading,
                        struct event_record *event)
{
    struct review *review = arena_new(&commit->arena, 1, sizeof *review);

    if (!reviews_read(commit, reading->review, review))
        return false;
    review->version = event->version;
    if (event->kind != EVENT_REVIEW_CLOSED)
        review->closed_ms = 0;

    /* After a restore its own version is past the 32 bits of an integer in CloudEvents. */
    event->version = 1 + (event->kind != EVENT_REVIEW_OPENED) +
                     (event->kind == EVENT_REVIEW_CLOSED && review->overdue_ms != 0);
    event->review = review;
    return true;
}

static bool take_subject(struct commit *commit, const struct reading *reading,
                         struct event_record *event)
{
    if (db_rows(&reading->result) == 0)
        return false;
    switch (event_topic(event->kind)) {
    case TOPIC_RECEIPT:
        take_receipt(commit, reading, event);
        return true;
    case TOPIC_COMMAND:
        take_rejection(commit, reading, event);
        return true;
    case TOPIC_SLOT:
        take_slot(commit, reading, event);
        return true;
    case TOPIC_REVIEW:
        return take_review(commit, reading, event);
    case TOPIC_NONE:
        return false;
    }
    UNREACHABLE();
}

struct event_record *journal_get(struct commit *commit, const int64_t *sequences, size_t count)
{
    struct event_record *events = arena_new(&commit->arena, count, sizeof *events);
    struct reading *readings = arena_new(&commit->arena, count, sizeof *readings);

    if (count == 0)
        return events;
    for (size_t i = 0; i < count; i++)
        DB_RUN(commit->db, &readings[i].result,
               "SELECT sequence, incarnation, at_ms, kind, state, version, receipt, review, reason,"
               " slot, detail FROM events WHERE sequence = $1",
               db_integer(sequences[i]));
    db_sync(commit->db);
    for (size_t i = 0; i < count; i++)
        if (db_rows(&readings[i].result) == 1)
            take_row(commit, &readings[i], &events[i]);
    db_sync(commit->db);
    for (size_t i = 0; i < count; i++)
        if (!take_subject(commit, &readings[i], &events[i]))
            events[i].sequence = 0;
    return events;
}

/* Pages. Only labels are read until the filter has chosen, since it may pass over most. */

/* Adds to `chosen`, and moves `next` to the end of the run or of the page. */
static void choose(struct journal_page *page, struct label_run run, int64_t *chosen)
{
    for (size_t i = 0; i < run.count; i++) {
        if (!event_passes(page->filter, &run.items[i].label))
            continue;
        if (page->count == page->limit) {
            page->next = run.items[i].sequence - 1;
            return;
        }
        chosen[page->count++] = run.items[i].sequence;
    }
    page->next = run.through;
}

void journal_read(struct commit *commit, struct journal_page *page, int64_t head)
{
    int64_t *chosen = arena_new(&commit->arena, page->limit, sizeof *chosen);

    page->count = 0;
    page->next = page->after;
    for (int i = 0; i < PAGE_RUNS && page->next < head && page->count < page->limit; i++)
        choose(page, labels_read(commit, page->filter, page->next, head), chosen);

    struct event_record *events = journal_get(commit, chosen, page->count);
    size_t kept = 0;
    for (size_t i = 0; i < page->count; i++)
        if (events[i].sequence != 0)
            events[kept++] = events[i];
    page->events = events;
    page->count = kept;
}

static void read_page(struct commit *commit, struct job *base)
{
    struct journal_query *query = CONTAINER_OF(base, struct journal_query, job);

    query->bounds = journal_bounds(commit);
    journal_read(commit, &query->page, query->bounds.head);
}

void store_read_journal(struct store *store, struct journal_query *query)
{
    static const struct job_kind kind = {.is_query = true, .run = read_page};

    store_submit(store, &query->job, &kind);
}

/* By halving: an index on time would cost every receipt three more writes. */
int64_t journal_find_time(struct commit *commit, int64_t unix_ms)
{
    struct journal_bounds bounds = journal_bounds(commit);
    int64_t least = bounds.pruned, most = bounds.head;

    while (least < most) {
        int64_t middle = least + (most - least) / 2;
        struct db_result result;

        DB_ASK(commit->db, &result,
               "SELECT at_ms FROM events WHERE sequence > $1 ORDER BY sequence LIMIT 1",
               db_integer(middle));
        if (db_first_integer(&result) >= unix_ms)
            most = middle;
        else
            least = middle + 1;
    }
    return least;
}

struct uuid store_event_id(struct store *store, const struct event_record *event)
{
    /* The time tells events apart even where a file was copied back without a restore. */
    const int64_t parts[] = {event->incarnation, event->sequence, event->at_ms};
    uint8_t input[sizeof parts];

    for (size_t i = 0; i < sizeof input; i++)
        input[i] = (uint8_t)((uint64_t)parts[i / 8] >> 8 * (i % 8));
    return uuid_from_random(store_secret(store, "event", bytes_of(input, sizeof input)).bytes);
}
