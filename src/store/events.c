#include "store/events.h"

void events_add(struct commit *commit, const struct event_row *event)
{
    DB_RUN(commit->db, NULL,
           "INSERT INTO events (at_ms, kind, receipt, review, slot, version, state, reason, detail)"
           " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
           db_integer(event->at_ms), db_integer(event->kind), db_key(event->receipt),
           db_key(event->review), db_text(event->slot), db_integer(event->version),
           db_integer(event->state), db_integer(event->reason), db_text(event->detail));
}
