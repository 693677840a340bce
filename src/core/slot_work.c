/* The slot protocol: shifts, claims and receipts, on a drive that agrees with its ledger. */
#include "base/text.h"
#include "core/slot_steps.h"
#include "core/wear.h"

static bool is_spent(const struct slot *slot, uint32_t last_number)
{
    return wear_is_spent(&slot->status, last_number, slot->checked_ms, slot->policy);
}

static bool can_form(const struct slot *slot, const struct slot_event *event)
{
    return slot->leave == LEAVE_NEVER && slot->errand.number == 0 &&
           (slot->status.warnings & WARNING_CRITICAL) == 0 && event->now_ms < slot->status_due_ms &&
           !is_spent(slot, slot->entry.last_number) &&
           shift_need(&slot->shift, event->now_ms) == SHIFT_NEEDS_NOTHING;
}

/* An archive may tell less of a document than the reply that announced it, or than the status. */
static struct attributes complete(const struct slot *slot, struct attributes attributes)
{
    const struct attributes *result = &slot->attempt_result;
    struct bytes tags = slot->ledger.attempt.tags;

    if (result->number == attributes.number && result->sign == attributes.sign)
        attributes = *result;
    if (attributes.shift == 0 && attributes.number == slot->status.last_number) {
        attributes.shift = slot->status.shift_number;
        attributes.number_in_shift = slot->status.number_in_shift;
    }
    if (attributes.operation == OPERATION_UNKNOWN)
        attributes.operation = receipt_operation(tags);
    if (attributes.total_kopecks < 0)
        attributes.total_kopecks = receipt_total_kopecks(tags);
    TEXT_COPY(attributes.serial, slot->ledger.serial);
    return attributes;
}

/* The verdict and the next claim share a commit, so that a receipt costs its slot one flush. */
enum slot_action slot_record_formed(struct slot *slot, const struct slot_event *event,
                                    struct attributes attributes)
{
    struct entry *entry = &slot->entry;

    entry->verdict = LIFE_FORMED;
    entry->attributes = complete(slot, attributes);
    entry->claims = entry->block == REASON_NONE && can_form(slot, event);
    slot->failures = slot->shift_failures = 0;
    slot->refused_count = 0;
    return SLOT_RECORD;
}

/* The shift is closed. A drive that is taken out now could never send what it still holds. */
static enum slot_action retire(struct slot *slot, const struct slot_event *event)
{
    int64_t backlog = slot->status.ofd_backlog;

    if (backlog == 0) {
        slot_note(slot, HEALTH_READY, REASON_NONE, NULL);
        slot_new_entry(slot, LIFE_NONE)->retires = true;
        return SLOT_RECORD;
    }
    slot_note(
        slot, HEALTH_OFFLINE, REASON_OFD_BEHIND,
        "the register does not tell what the OFD has; ask the OFD before you replace the drive");
    if (backlog > 0)
        TEXT_FORMAT(slot->condition.fault.text, "%lld documents wait for the OFD",
                    (long long)backlog);
    return slot_rest(slot, event);
}

enum slot_action slot_work(struct slot *slot, const struct slot_event *event)
{
    enum mode mode = slot->ledger.mode;
    enum shift_need need = shift_need(&slot->shift, event->now_ms);
    bool is_ending = mode == MODE_RETIRING || is_spent(slot, slot->ledger.last_number);

    if (event->now_ms >= slot->status_due_ms)
        return SLOT_STATUS;
    if (slot->status.warnings & WARNING_CRITICAL) {
        slot_note(slot, HEALTH_OFFLINE, REASON_DEVICE_ERROR, "the drive reports a critical error");
        return slot_rest(slot, event);
    }
    if (need == SHIFT_NEEDS_CLOSING || (is_ending && need == SHIFT_NEEDS_NOTHING))
        return SLOT_CLOSE_SHIFT;
    if (mode == MODE_RETIRING)
        return retire(slot, event);
    if (slot->errand.number != 0)
        return SLOT_LOOK;
    if (is_ending) {
        slot_note(slot, HEALTH_SPENT, REASON_SPENT, NULL);
        return slot_park(slot, event);
    }
    if (need == SHIFT_NEEDS_OPENING && mode == MODE_WORKING)
        return SLOT_OPEN_SHIFT;
    slot_note(slot, HEALTH_READY, REASON_NONE, NULL);
    if (mode != MODE_WORKING)
        return slot_park(slot, event);
    slot_new_entry(slot, LIFE_NONE)->claims = true;
    return slot->leave == LEAVE_NEVER ? SLOT_RECORD : SLOT_STOPPED;
}

static bool is_expected(const struct slot *slot, const struct attributes *attributes)
{
    return attributes->number == slot->ledger.last_number + 1 &&
           archive_agrees(slot->ledger.attempt.tags, attributes);
}

enum slot_action slot_on_form(struct slot *slot, const struct slot_event *event)
{
    const struct reply *reply = event->reply;

    switch (reply->outcome) {
    case OUTCOME_NOT_SENT:
        slot_note_fault(slot, &reply->fault);
        slot_new_entry(slot, LIFE_NOT_SENT)->fault = reply->fault;
        return SLOT_RECORD;
    case OUTCOME_DONE:
        if (!slot_note_result(slot, &reply->document->attributes) ||
            !is_expected(slot, &slot->attempt_result))
            return SLOT_FENCE;
        slot_new_entry(slot, LIFE_NONE)->last_number++;
        slot->entry.last_sign = slot->attempt_result.sign;
        return slot_record_formed(slot, event, reply->document->attributes);
    case OUTCOME_UNKNOWN:
        slot_note_fault(slot, &reply->fault);
        slot->attempt_fault = reply->fault;
        return SLOT_FENCE;
    }
    UNREACHABLE();
}

/*
 * A document that cannot be read is no fault of the slot's, unless the status fails too. Errands
 * cut every pause short, so they must not put off the audit that ends one.
 */
enum slot_action slot_on_look(struct slot *slot, const struct slot_event *event)
{
    slot->errand = (struct errand){0};
    if (event->reply->outcome != OUTCOME_DONE ||
        event->now_ms - slot->status_asked_ms >= slot->policy->audit_ms)
        return SLOT_STATUS;
    return slot_work(slot, event);
}

enum slot_action slot_on_shift_command(struct slot *slot, const struct slot_event *event)
{
    if (slot->action == SLOT_OPEN_SHIFT && event->reply->outcome == OUTCOME_DONE)
        shift_opened(&slot->shift, event->now_ms);
    return event->reply->outcome == OUTCOME_DONE ? SLOT_STATUS : slot_fail_command(slot, event);
}
