/* The slot protocol: finding out whether a drive agrees with its ledger, and settling a doubt. */
#include "base/text.h"
#include "core/backoff.h"
#include "core/slot_steps.h"

enum slot_action slot_audit(const struct slot *slot)
{
    const struct ledger *ledger = &slot->ledger;

    if (ledger->block != REASON_NONE)
        return SLOT_STATUS;
    return slot_has_attempt(slot) || ledger->is_unread || ledger->has_abandoned ? SLOT_FENCE
                                                                                : SLOT_STATUS;
}

/* Nothing is accounted for, and an open attempt stays open. */
static struct entry *new_block(struct slot *slot, enum reason reason)
{
    struct entry *entry = slot_new_entry(slot, slot_has_attempt(slot) ? LIFE_UNSETTLED : LIFE_NONE);

    entry->block = reason;
    return entry;
}

static enum slot_action block_other_drive(struct slot *slot, const char *serial)
{
    TEXT_FORMAT(new_block(slot, REASON_OTHER_DRIVE)->fault.text, "recorded drive %s, found %s",
                slot->ledger.serial, serial);
    return SLOT_RECORD;
}

static enum slot_action block_went_back(struct slot *slot)
{
    TEXT_FORMAT(new_block(slot, REASON_NUMBER_WENT_BACK)->fault.text,
                "recorded number %u, found %u", slot->ledger.last_number, slot->status.last_number);
    return SLOT_RECORD;
}

static bool is_of_other_drive(const struct slot *slot, const struct attributes *attributes)
{
    return attributes->serial[0] != '\0' && !text_equal(attributes->serial, slot->ledger.serial);
}

bool slot_note_result(struct slot *slot, const struct attributes *result)
{
    slot->attempt_result = *result;
    if (is_of_other_drive(slot, result))
        TEXT_COPY(slot->ledger.attempt.other_serial, result->serial);
    return !is_of_other_drive(slot, result);
}

enum slot_action slot_on_fence(struct slot *slot, const struct slot_event *event)
{
    const struct reply *reply = event->reply;

    if (reply->outcome != OUTCOME_DONE)
        return slot_fail_command(slot, event);
    if (reply->fault.blame != BLAME_LINK)
        slot->attempt_fault = reply->fault;
    if (reply->document != NULL && slot_has_attempt(slot))
        slot_note_result(slot, &reply->document->attributes);
    return SLOT_STATUS;
}

/*
 * A register that refuses everything would fail the whole queue, so three strikes take it out.
 * It is no strike to agree with another drive: then the fault is the receipt's.
 */
static void count_strike(struct slot *slot)
{
    const struct attempt *attempt = &slot->ledger.attempt;

    if (attempt->refused_by != 0 && attempt->refused_by != slot->ledger.drive)
        return;
    for (size_t i = 0; i < slot->refused_count; i++)
        if (slot->refused[i] == attempt->receipt)
            return;
    slot->refused[slot->refused_count++] = attempt->receipt;
    if (slot->refused_count < STRIKES_MAX)
        return;
    slot->refused_count = 0;
    if (slot->entry.block == REASON_NONE)
        slot->entry.block = REASON_REFUSES_ALL;
}

static enum life_input verdict_of_not_formed(struct slot *slot, const struct slot_event *event)
{
    switch (slot->attempt_fault.blame) {
    case BLAME_CONTENT:
        count_strike(slot);
        return event->has_working_peer && !slot->ledger.attempt.is_pinned ? LIFE_REFUSED
                                                                          : LIFE_REFUSED_ALONE;
    case BLAME_SHIFT:
        shift_refused(&slot->shift);
        return LIFE_NOT_FORMED;
    case BLAME_DRIVE:
        return LIFE_TURNED_AWAY;
    case BLAME_LINK:
    case BLAME_DEVICE:
        return LIFE_NOT_FORMED;
    }
    UNREACHABLE();
}

static struct entry *new_archive_entry(struct slot *slot, bool is_accounted_for)
{
    const struct archive *archive = &slot->archive;
    struct entry *entry = slot_new_entry(slot, LIFE_NONE);

    entry->strays = archive->strays;
    entry->stray_count = archive->stray_count;
    if (is_accounted_for) {
        entry->last_number = archive->reached;
        entry->last_sign = archive->last_sign;
    }
    return entry;
}

/* The likely answer is prepared for the operator, and never acted on. */
static void explain_doubt(struct slot *slot)
{
    const struct archive *archive = &slot->archive;
    const struct attributes *result = &slot->attempt_result;
    struct entry *entry = &slot->entry;

    if (entry->block == REASON_OTHER_DRIVE) {
        TEXT_FORMAT(entry->fault.text, "the device says that drive %s formed the receipt",
                    slot->ledger.attempt.other_serial);
        return;
    }
    for (size_t i = 0; i < archive->stray_count && i < STRAYS_MAX; i++) {
        const struct attributes *seen = &archive->strays[i].attributes;

        if (!archive->strays[i].is_candidate)
            continue;
        if (seen->number == result->number && seen->sign == result->sign)
            TEXT_FORMAT(entry->fault.text,
                        "likely document %u: the device says that the attempt became that one",
                        seen->number);
        else if (archive->match_count + archive->lookalike_count == 1)
            TEXT_FORMAT(entry->fault.text,
                        "likely document %u: no other has the receipt's operation and total",
                        seen->number);
    }
}

static enum slot_action record_verdict(struct slot *slot, const struct slot_event *event)
{
    const struct archive *archive = &slot->archive;
    struct verdict verdict = archive_verdict(archive);
    struct entry *entry = new_archive_entry(slot, verdict.finding != FINDING_UNSETTLED);

    entry->block = verdict.block;
    switch (verdict.finding) {
    case FINDING_UNSETTLED:
        entry->verdict = LIFE_UNSETTLED;
        explain_doubt(slot);
        return SLOT_RECORD;
    case FINDING_FORMED:
        slot_note(slot, HEALTH_READY, REASON_NONE, NULL);
        return slot_record_formed(slot, event, archive->match.attributes);
    case FINDING_NOT_FORMED:
        if (slot_has_attempt(slot)) {
            entry->verdict = verdict_of_not_formed(slot, event);
            entry->fault = slot->attempt_fault;
        }
        return SLOT_RECORD;
    }
    UNREACHABLE();
}

/* An attempt that the store does remember may have ended anywhere since, so it is taken back. */
static enum slot_action record_batch(struct slot *slot)
{
    struct entry *entry = new_archive_entry(slot, true);

    entry->verdict = slot_has_attempt(slot) ? LIFE_RECALLED : LIFE_NONE;
    entry->ends_reading = entry->last_number == slot->status.last_number &&
                          slot->status_asked_ms >= slot->quiet_until_ms;
    return SLOT_RECORD;
}

enum slot_action slot_read_on(struct slot *slot, const struct slot_event *event)
{
    if (!slot->has_archive || slot->archive.reached > slot->status.last_number)
        archive_begin(&slot->archive, &slot->ledger, slot->attempt_result.number);
    slot->has_archive = true;
    slot->reading = archive_next(&slot->archive, slot->status.last_number);
    if (slot->reading != 0)
        return SLOT_READ;
    if (slot->ledger.is_unread && slot->ledger.attempt.other_serial[0] == '\0')
        return record_batch(slot);
    return record_verdict(slot, event);
}

enum slot_action slot_recover(struct slot *slot, const struct slot_event *event)
{
    if (slot->ledger.last_number < slot->status.last_number)
        return slot_read_on(slot, event);
    return slot_pause(slot, SLOT_REST, greater(slot->quiet_until_ms - event->now_ms, 0));
}

enum slot_action slot_on_read(struct slot *slot, const struct slot_event *event)
{
    if (event->reply->outcome != OUTCOME_DONE)
        return slot_fail_command(slot, event);

    const struct document *document = event->reply->document;
    if (is_of_other_drive(slot, &document->attributes))
        return block_other_drive(slot, document->attributes.serial);
    archive_add(&slot->archive, slot->reading, document);
    if (slot->archive.unlisted_count == 0)
        return slot_read_on(slot, event);

    struct entry *entry = slot_new_entry(slot, LIFE_NONE);
    entry->is_interim = true;
    entry->strays = slot->archive.unlisted;
    entry->stray_count = slot->archive.unlisted_count;
    return SLOT_RECORD;
}

/* A blocked slot is only watched, until the drive that it has missed comes back. */
static enum slot_action watch_blocked(struct slot *slot, const struct slot_event *event)
{
    const struct ledger *ledger = &slot->ledger;

    if (ledger->block != REASON_OTHER_DRIVE || event->reply->outcome != OUTCOME_DONE ||
        !text_equal(slot->status.serial, ledger->serial) || ledger->attempt.other_serial[0] != '\0')
        return slot_park(slot, event);
    slot_new_entry(slot, LIFE_NONE);
    return SLOT_RECORD;
}

enum slot_action slot_on_status(struct slot *slot, const struct slot_event *event)
{
    const struct ledger *ledger = &slot->ledger;
    const struct drive_status *status = &slot->status;

    if (event->reply->outcome == OUTCOME_DONE) {
        slot->status = *event->reply->status;
        slot->checked_ms = event->wall_ms;
        slot->status_due_ms =
            event->now_ms + backoff_jitter_ms(slot->policy->health_ms, event->chance);
    }
    if (ledger->block != REASON_NONE)
        return watch_blocked(slot, event);
    if (event->reply->outcome != OUTCOME_DONE)
        return slot_fail_command(slot, event);
    if (ledger->drive != 0 && !text_equal(status->serial, ledger->serial))
        return block_other_drive(slot, status->serial);
    if (!text_equal(status->inn, slot->inn)) {
        slot_note(slot, HEALTH_BLOCKED, REASON_WRONG_INN, NULL);
        TEXT_FORMAT(slot->condition.fault.text, "the drive has INN %s, the pool %s", status->inn,
                    slot->inn);
        return slot_fail(slot, event);
    }
    if (ledger->drive == 0)
        return SLOT_ATTACH;
    if (status->last_number < ledger->last_number)
        return block_went_back(slot);
    if (!shift_observe(&slot->shift, status, event->now_ms,
                       shift_margin_ms(slot->policy->shift_margin_ms, ledger->drive))) {
        slot_note(slot, HEALTH_OFFLINE, REASON_DEVICE_ERROR,
                  "a shift does not stay open; check the clock");
        return slot_rest_for_shift(slot, event);
    }
    if (ledger->is_unread)
        slot_note(slot, HEALTH_RECOVERING, REASON_NONE, NULL);
    else if (status->last_number == ledger->last_number && !slot_has_attempt(slot))
        return slot_work(slot, event);
    return slot_read_on(slot, event);
}
