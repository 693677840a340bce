#include "store/events.h"

static void insert(struct commit *commit, const struct event_row *event, int64_t version)
{
    DB_RUN(commit->db, NULL,
           "INSERT INTO events (at_ms, kind, receipt, review, slot, version, state, reason, detail,"
           " incarnation) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9,"
           " (SELECT incarnation FROM installation))",
           db_integer(event->at_ms), db_integer(event->kind), db_key(event->receipt),
           db_key(event->review), db_text(event->slot), db_integer(version),
           db_integer(event->state), db_integer(event->reason), db_text(event->detail));
    if (!commit->has_events)
        commit_notify(commit, (struct notice){.kind = NOTICE_EVENTS});
    commit->has_events = true;
}

/* Versions are counted apart from a slot's row, and go on when it is removed and put back. */
void events_add_for_slots(struct commit *commit, const struct event_row *events, size_t count)
{
    struct db_result *versions = arena_new(&commit->arena, count, sizeof *versions);

    for (size_t i = 0; i < count; i++)
        DB_RUN(commit->db, NULL, "INSERT INTO slot_versions VALUES ($1, 0) ON CONFLICT DO NOTHING",
               db_text(events[i].slot));
    for (size_t i = 0; i < count; i++)
        DB_RUN(commit->db, NULL, "UPDATE slot_versions SET version = version + 1 WHERE slot = $1",
               db_text(events[i].slot));
    for (size_t i = 0; i < count; i++)
        DB_RUN(commit->db, &versions[i], "SELECT version FROM slot_versions WHERE slot = $1",
               db_text(events[i].slot));
    if (count > 0)
        db_sync(commit->db);
    for (size_t i = 0; i < count; i++)
        insert(commit, &events[i], db_first_integer(&versions[i]));
}

void events_add(struct commit *commit, const struct event_row *event)
{
    if (event->kind == EVENT_SLOT)
        events_add_for_slots(commit, event, 1);
    else
        insert(commit, event, event->version);
}

void events_add_rejection(struct commit *commit, int64_t now_ms, const struct rejection *rejection)
{
    events_add(commit, &(struct event_row){.kind = EVENT_REJECTED, .at_ms = now_ms, .version = 1});
    DB_RUN(commit->db, NULL,
           "INSERT INTO rejection_events"
           " VALUES ((SELECT max(sequence) FROM events), $1, $2, $3, $4, $5, $6, $7, $8, $9)",
           db_text(rejection->account), db_text(rejection->source), db_text(rejection->pool),
           db_text(rejection->external_id), db_text(rejection->correlation_id),
           db_text(rejection->code), db_text(rejection->detail), db_text(rejection->errors),
           db_key(rejection->review));
}
