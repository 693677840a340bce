#include "store/events.h"

/* Counted apart from the slot's row, so that it goes on when a slot is removed and put back. */
static int64_t next_slot_version(struct commit *commit, const char *slot)
{
    struct db_result result;

    DB_RUN(commit->db, NULL,
           "INSERT INTO slot_versions VALUES ($1, 1)"
           " ON CONFLICT (slot) DO UPDATE SET version = slot_versions.version + 1",
           db_text(slot));
    DB_ASK(commit->db, &result, "SELECT version FROM slot_versions WHERE slot = $1", db_text(slot));
    return db_first_integer(&result);
}

void events_add(struct commit *commit, const struct event_row *event)
{
    int64_t version =
        event->kind == EVENT_SLOT ? next_slot_version(commit, event->slot) : event->version;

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
