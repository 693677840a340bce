#include "store/receipts.h"

#include "store/events.h"
#include "store/log_lines.h"
#include "store/pools.h"
#include "store/queue.h"
#include "store/waits.h"

void receipts_take_attributes(struct db_row *row, struct attributes *attributes)
{
    attributes->number = (uint32_t)db_take_integer(row);
    attributes->sign = (uint32_t)db_take_integer(row);
    attributes->shift = (uint32_t)db_take_integer(row);
    attributes->number_in_shift = (uint32_t)db_take_integer(row);
    attributes->time.seconds = db_take_integer(row);
    attributes->time.has_offset = row->next->type != DB_NULL;
    attributes->time.offset_s = (int32_t)db_take_integer(row);
    attributes->operation = (enum operation)db_take_integer(row);
    attributes->total_kopecks = db_take_integer(row);
}

struct standing receipts_take_standing(struct db_row *row)
{
    struct standing standing;

    standing.sequence = db_take_integer(row);
    standing.pool = db_take_text(row);
    standing.formats = (unsigned)db_take_integer(row);
    standing.life.state = (enum state)db_take_integer(row);
    standing.life.reason = (enum reason)db_take_integer(row);
    standing.life.version = db_take_integer(row);
    standing.life.attempts = db_take_integer(row);
    standing.life.refused_by = db_take_integer(row);
    standing.pinned_slot = db_take_text(row);
    standing.priority = db_take_integer(row);
    standing.accepted_ms = db_take_integer(row);
    standing.not_before_ms = db_take_integer(row);
    standing.has_followers = db_take_integer(row) != 0;
    standing.total_kopecks = db_take_integer(row);
    return standing;
}

bool receipts_read(struct commit *commit, int64_t sequence, struct standing *standing)
{
    struct db_result result;

    DB_ASK(commit->db, &result, "SELECT " STANDING_COLUMNS " FROM receipts r WHERE r.sequence = $1",
           db_integer(sequence));
    if (db_rows(&result) == 0)
        return false;

    struct db_row row = db_row(&result, 0);
    *standing = receipts_take_standing(&row);
    return true;
}

void receipts_take_record(struct db_row *row, struct receipt_record *record)
{
    struct standing standing = receipts_take_standing(row);

    *record = (struct receipt_record){
        .sequence = standing.sequence,
        .pool = standing.pool,
        .formats = standing.formats,
        .life = standing.life,
        .schedule = {standing.pinned_slot, NULL, standing.priority, standing.not_before_ms}};
    db_take_fixed(row, record->id.bytes, sizeof record->id.bytes);
    record->external_id = db_take_text(row);
    record->schedule.after = db_take_text(row);
    record->correlation_id = db_take_text(row);
    record->operation = (enum operation)db_take_integer(row);
    record->is_correction = db_take_integer(row) != 0;
    record->total_kopecks = standing.total_kopecks;
    record->accepted_ms = standing.accepted_ms;
    record->changed_ms = db_take_integer(row);
    record->slot = db_take_text(row);
    record->error_code = (int)db_take_integer(row);
    record->error_text = db_take_text(row);
    receipts_take_attributes(row, &record->attributes);
    TEXT_COPY(record->attributes.serial, db_take_text(row));
    record->registration = db_take_text(row);
    record->ofd_inn = db_take_text(row);
    record->fns_site = db_take_text(row);
    record->warnings = db_take_text(row);
    record->callback_url = db_take_text(row);
    record->repairs = (const struct uuid *)db_take(row)->bytes.data;
}

/* All that goes with entering a state. */
static void enter(struct commit *commit, const struct standing *standing,
                  const struct change *change)
{
    const struct life *life = &standing->life;

    pools_count(commit, standing->pool, life->state, 1, standing->total_kopecks);
    events_add(commit,
               &(struct event_row){.kind = EVENT_RECEIPT,
                                   .at_ms = change->now_ms,
                                   .receipt = standing->sequence,
                                   .slot = change->slot,
                                   .version = life->version,
                                   .state = life->state,
                                   .reason = life->reason,
                                   .detail = change->fault == NULL ? NULL : change->fault->text});
    log_lines_note(commit, standing, change);
    if (!state_is_final(life->state))
        return;
    commit_notify(commit, (struct notice){.kind = NOTICE_FINAL, .receipt = standing->sequence});
    if (standing->has_followers)
        waits_release(commit, standing, change->now_ms);
}

void receipts_begin(struct commit *commit, const struct standing *standing, int64_t now_ms)
{
    enter(commit, standing, &(struct change){.now_ms = now_ms});
}

#define UPDATE_LIFE                                                                                \
    "UPDATE receipts SET state = $3, reason = $4, version = $2 + 1, attempts = $5,"                \
    " refused_by = $6, changed_ms = $7, slot = $8, error_code = $9, error_text = $10"
#define WHERE_UNCHANGED " WHERE sequence = $1 AND version = $2"

bool receipts_change(struct commit *commit, struct standing *standing, const struct change *change)
{
    static const struct fault no_fault;
    static const struct attributes no_attributes;
    enum { LIFE_VALUE_COUNT = 10 };
    const struct fault *fault = change->fault != NULL ? change->fault : &no_fault;
    const struct life before = standing->life, *after = &standing->life;

    if (!life_apply(&standing->life, change->input, change->drive, change->attempts_max))
        return false;

    bool is_done = after->state == STATE_DONE;
    const struct db_value values[] = {
        db_integer(standing->sequence),
        db_integer(before.version),
        db_integer(after->state),
        db_integer(after->reason),
        db_integer(after->attempts),
        db_integer(after->refused_by),
        db_integer(change->now_ms),
        db_text(change->slot),
        db_key(fault->code),
        db_text(fault->text),
        db_key(change->drive),
        ATTRIBUTE_VALUES(is_done ? change->attributes : &no_attributes)};
    if (is_done)
        db_run(commit->db, NULL,
               UPDATE_LIFE ", stage = $3, (drive, " ATTRIBUTE_COLUMNS
                           ") = ($11, $12, $13, $14, $15, $16, $17, $18, $19)" WHERE_UNCHANGED,
               values, COUNT_OF(values));
    else
        db_run(commit->db, NULL,
               after->state == STATE_SENT ? UPDATE_LIFE WHERE_UNCHANGED
                                          : UPDATE_LIFE ", stage = $3" WHERE_UNCHANGED,
               values, LIFE_VALUE_COUNT);
    pools_count(commit, standing->pool, before.state, -1, standing->total_kopecks);
    enter(commit, standing, change);
    if (change->input == LIFE_PREDECESSOR_DONE)
        waits_place(commit, standing, change->now_ms);
    else if (after->state == STATE_QUEUED)
        queue_add(commit, standing, change->now_ms);
    if (state_is_final(after->state) && !life_in_doubt(&before))
        waits_withdraw(commit, standing);
    return true;
}

void receipts_apply(struct commit *commit, int64_t sequence, const struct change *change)
{
    struct standing standing;

    if (receipts_read(commit, sequence, &standing))
        CHECK(receipts_change(commit, &standing, change));
}
