#include "store/log_lines.h"

#include "base/log.h"

/* It has the code of the device's error and never its text, which may quote the receipt. */
struct note {
    int64_t receipt;
    struct life life;
    const char *slot;
    int device_code;
    struct db_result ids;
};

static enum log_level level_of(const struct life *life)
{
    if (life->state == STATE_REVIEW || life->state == STATE_FAILED)
        return LEVEL_WARNING;
    return life->reason == REASON_NONE ? LEVEL_DEBUG : LEVEL_INFO;
}

void log_lines_note(struct commit *commit, const struct standing *standing,
                    const struct change *change)
{
    if (!log_wants(level_of(&standing->life)))
        return;

    struct note note = {standing->sequence, standing->life,
                        arena_copy_text(&commit->arena, change->slot),
                        change->fault == NULL ? 0 : change->fault->code};
    buffer_add(&commit->log_lines, &note, sizeof note);
}

void log_lines_ask(struct commit *commit)
{
    struct note *notes = BUFFER_ITEMS(&commit->log_lines, struct note);

    for (size_t i = 0; i < BUFFER_COUNT(&commit->log_lines, struct note); i++)
        DB_RUN(commit->db, &notes[i].ids,
               "SELECT id, correlation_id, external_id, pool FROM receipts WHERE sequence = $1",
               db_integer(notes[i].receipt));
}

static void write_note(const struct note *note)
{
    struct reason_words reason = reason_words(note->life.reason);
    struct db_row row = db_row(&note->ids, 0);
    struct uuid id = {0};

    db_take_fixed(&row, id.bytes, sizeof id.bytes);

    struct uuid_text id_text = uuid_format(id);
    struct log_fields fields = {.receipt = id_text.text,
                                .slot = note->slot,
                                .state = state_name(note->life.state),
                                .reason = reason.code,
                                .device_code = note->device_code};
    fields.correlation_id = db_take_text(&row);
    fields.external_id = db_take_text(&row);
    fields.pool = db_take_text(&row);
    if (reason.meaning == NULL)
        log_write(level_of(&note->life), &fields, "receipt %s", fields.state);
    else
        log_write(level_of(&note->life), &fields, "receipt %s: %s", fields.state, reason.meaning);
}

void log_lines_write(const struct commit *commit)
{
    for (size_t i = 0; i < BUFFER_COUNT(&commit->log_lines, struct note); i++)
        write_note(&BUFFER_ITEMS(&commit->log_lines, struct note)[i]);
}
