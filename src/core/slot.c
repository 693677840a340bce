#include "core/slot.h"

#include <stdlib.h>

#include "base/text.h"
#include "core/backoff.h"

static bool has_attempt(const struct slot *slot)
{
    return slot->ledger.attempt.receipt != 0;
}

static bool is_for_store(enum slot_action action)
{
    return action == SLOT_LOAD || action == SLOT_ATTACH || action == SLOT_RECORD;
}

static enum slot_action pause_for(struct slot *slot, enum slot_action action, int64_t wait_ms)
{
    slot->wait_ms = wait_ms;
    return action;
}

static enum slot_action rest(struct slot *slot, const struct slot_event *event)
{
    return pause_for(slot, SLOT_REST,
                     backoff_ms(++slot->failures, slot->policy->backoff_max_ms, event->chance));
}

/* Each new shift costs two documents, so trouble with shifts is retried ever more rarely. */
static enum slot_action rest_for_shift(struct slot *slot, const struct slot_event *event)
{
    return pause_for(slot, SLOT_REST, backoff_ms(++slot->shift_failures, HOUR_MS, event->chance));
}

static enum slot_action audit(const struct slot *slot)
{
    return has_attempt(slot) ? SLOT_FENCE : SLOT_STATUS;
}

/* Entries */

static struct entry *new_entry(struct slot *slot, enum life_input verdict)
{
    slot->entry = (struct entry){.last_number = slot->ledger.last_number, .verdict = verdict};
    return &slot->entry;
}

static bool can_form(const struct slot *slot, const struct slot_event *event)
{
    return slot->leave == LEAVE_NEVER && (slot->status.warnings & WARNING_CRITICAL) == 0 &&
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
static enum slot_action record_formed(struct slot *slot, const struct slot_event *event,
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

/* Nothing is accounted for, and an open attempt stays open. */
static struct entry *new_block(struct slot *slot, enum reason reason)
{
    struct entry *entry = new_entry(slot, has_attempt(slot) ? LIFE_UNSETTLED : LIFE_NONE);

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

/* Failures */

/* Silence never settles an attempt, but once it has lasted long enough it opens a review. */
static enum slot_action fail(struct slot *slot, const struct slot_event *event)
{
    const struct attempt *attempt = &slot->ledger.attempt;

    if (!has_attempt(slot) || attempt->in_review ||
        llabs(event->wall_ms - attempt->sent_ms) < slot->policy->doubt_ms)
        return rest(slot, event);
    new_entry(slot, LIFE_UNSETTLED)->fault = slot->condition.fault;
    return SLOT_RECORD;
}

static void note_fault(struct slot *slot, const struct fault *fault)
{
    enum reason reason = fault->blame == BLAME_LINK ? REASON_UNREACHABLE : REASON_DEVICE_ERROR;

    slot->condition = (struct condition){HEALTH_OFFLINE, reason, *fault};
}

static enum slot_action fail_command(struct slot *slot, const struct slot_event *event)
{
    note_fault(slot, &event->reply->fault);
    return fail(slot, event);
}

static void note(struct slot *slot, enum health health, enum reason reason, const char *detail)
{
    slot->condition = (struct condition){health, reason};
    TEXT_COPY(slot->condition.fault.text, detail);
}

/* Work */

/* The drive agrees with the ledger, and no attempt is open. */
static enum slot_action work(struct slot *slot, const struct slot_event *event)
{
    if (slot->status.warnings & WARNING_CRITICAL) {
        note(slot, HEALTH_OFFLINE, REASON_DEVICE_ERROR, "the drive reports a critical error");
        return rest(slot, event);
    }
    switch (shift_need(&slot->shift, event->now_ms)) {
    case SHIFT_NEEDS_OPENING:
        return SLOT_OPEN_SHIFT;
    case SHIFT_NEEDS_CLOSING:
        return SLOT_CLOSE_SHIFT;
    case SHIFT_NEEDS_NOTHING:
        break;
    }
    note(slot, HEALTH_READY, REASON_NONE, NULL);
    new_entry(slot, LIFE_NONE)->claims = true;
    return slot->leave == LEAVE_NEVER ? SLOT_RECORD : SLOT_STOPPED;
}

static bool is_of_other_drive(const struct slot *slot, const struct attributes *attributes)
{
    return attributes->serial[0] != '\0' && !text_equal(attributes->serial, slot->ledger.serial);
}

static void note_result(struct slot *slot, const struct attributes *result)
{
    slot->attempt_result = *result;
    if (is_of_other_drive(slot, result))
        TEXT_COPY(slot->ledger.attempt.other_serial, result->serial);
}

static bool is_expected(const struct slot *slot, const struct attributes *attributes)
{
    return attributes->number == slot->ledger.last_number + 1 &&
           !is_of_other_drive(slot, attributes) &&
           archive_agrees(slot->ledger.attempt.tags, attributes);
}

static enum slot_action on_form(struct slot *slot, const struct slot_event *event)
{
    const struct reply *reply = event->reply;

    switch (reply->outcome) {
    case OUTCOME_NOT_SENT:
        note_fault(slot, &reply->fault);
        new_entry(slot, LIFE_NOT_SENT)->fault = reply->fault;
        return SLOT_RECORD;
    case OUTCOME_DONE:
        note_result(slot, &reply->document->attributes);
        if (!is_expected(slot, &slot->attempt_result))
            return SLOT_FENCE;
        new_entry(slot, LIFE_NONE)->last_number++;
        return record_formed(slot, event, reply->document->attributes);
    case OUTCOME_UNKNOWN:
        note_fault(slot, &reply->fault);
        slot->attempt_fault = reply->fault;
        return SLOT_FENCE;
    }
    UNREACHABLE();
}

static enum slot_action on_shift_command(struct slot *slot, const struct slot_event *event)
{
    if (slot->action == SLOT_OPEN_SHIFT && event->reply->outcome == OUTCOME_DONE)
        shift_opened(&slot->shift, event->now_ms);
    return event->reply->outcome == OUTCOME_DONE ? SLOT_STATUS : fail_command(slot, event);
}

/* The audit */

static enum slot_action on_fence(struct slot *slot, const struct slot_event *event)
{
    const struct reply *reply = event->reply;

    if (reply->outcome != OUTCOME_DONE)
        return fail_command(slot, event);
    if (reply->fault.blame != BLAME_LINK)
        slot->attempt_fault = reply->fault;
    if (reply->document != NULL)
        note_result(slot, &reply->document->attributes);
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

static enum slot_action record_verdict(struct slot *slot, const struct slot_event *event)
{
    const struct archive *archive = &slot->archive;
    struct verdict verdict = archive_verdict(archive);
    struct entry *entry = new_entry(slot, LIFE_NONE);

    entry->block = verdict.block;
    entry->strays = archive->strays;
    entry->stray_count = archive->stray_count;
    switch (verdict.finding) {
    case FINDING_UNSETTLED:
        entry->verdict = LIFE_UNSETTLED;
        if (verdict.block == REASON_OTHER_DRIVE)
            TEXT_FORMAT(entry->fault.text, "the device says that drive %s formed the receipt",
                        slot->ledger.attempt.other_serial);
        return SLOT_RECORD;
    case FINDING_FORMED:
        entry->last_number = archive->reached;
        note(slot, HEALTH_READY, REASON_NONE, NULL);
        return record_formed(slot, event, archive->match.attributes);
    case FINDING_NOT_FORMED:
        entry->last_number = archive->reached;
        if (has_attempt(slot)) {
            entry->verdict = verdict_of_not_formed(slot, event);
            entry->fault = slot->attempt_fault;
        }
        return SLOT_RECORD;
    }
    UNREACHABLE();
}

static enum slot_action read_on(struct slot *slot, const struct slot_event *event)
{
    if (!slot->has_archive || slot->archive.reached > slot->status.last_number)
        archive_begin(&slot->archive, &slot->ledger, slot->attempt_result.number);
    slot->has_archive = true;
    slot->reading = archive_next(&slot->archive, slot->status.last_number);
    return slot->reading != 0 ? SLOT_READ : record_verdict(slot, event);
}

static enum slot_action on_read(struct slot *slot, const struct slot_event *event)
{
    if (event->reply->outcome != OUTCOME_DONE)
        return fail_command(slot, event);

    const struct document *document = event->reply->document;
    if (is_of_other_drive(slot, &document->attributes))
        return block_other_drive(slot, document->attributes.serial);
    archive_add(&slot->archive, document);
    return read_on(slot, event);
}

static enum slot_action on_status(struct slot *slot, const struct slot_event *event)
{
    const struct ledger *ledger = &slot->ledger;
    const struct drive_status *status = &slot->status;

    if (event->reply->outcome != OUTCOME_DONE)
        return fail_command(slot, event);
    slot->status = *event->reply->status;
    slot->checked_ms = event->wall_ms;

    if (ledger->drive != 0 && !text_equal(status->serial, ledger->serial))
        return block_other_drive(slot, status->serial);
    if (!text_equal(status->inn, slot->inn)) {
        note(slot, HEALTH_BLOCKED, REASON_WRONG_INN, NULL);
        TEXT_FORMAT(slot->condition.fault.text, "the drive has INN %s, the pool %s", status->inn,
                    slot->inn);
        return fail(slot, event);
    }
    if (ledger->drive == 0)
        return SLOT_ATTACH;
    if (status->last_number < ledger->last_number)
        return block_went_back(slot);
    if (!shift_observe(&slot->shift, status, event->now_ms, slot->policy->shift_margin_ms)) {
        note(slot, HEALTH_OFFLINE, REASON_DEVICE_ERROR,
             "a shift does not stay open; check the clock");
        return rest_for_shift(slot, event);
    }
    if (status->last_number == ledger->last_number && !has_attempt(slot))
        return work(slot, event);
    return read_on(slot, event);
}

/* The store's answers */

static void forget_attempt(struct slot *slot)
{
    slot->attempt_fault = (struct fault){0};
    slot->attempt_result = (struct attributes){0};
}

static enum slot_action on_loaded(struct slot *slot, const struct slot_event *event)
{
    forget_attempt(slot);
    if (has_attempt(slot) && !text_equal(slot->ledger.attempt.endpoint, slot->endpoint)) {
        note(slot, HEALTH_BLOCKED, REASON_OTHER_ENDPOINT, slot->ledger.attempt.endpoint);
        return fail(slot, event);
    }
    return audit(slot);
}

static enum slot_action on_recorded(struct slot *slot, const struct slot_event *event)
{
    const struct entry *entry = &slot->entry;

    if (entry->claims && has_attempt(slot)) {
        forget_attempt(slot);
        return SLOT_FORM;
    }
    if (entry->claims) {
        int64_t audit_ms = backoff_jitter_ms(slot->policy->audit_ms, event->chance);

        slot->failures = 0;
        return pause_for(slot, SLOT_IDLE,
                         lesser(audit_ms, slot->shift.close_at_ms - event->now_ms));
    }

    if (entry->verdict == LIFE_NOT_FORMED && entry->fault.blame == BLAME_SHIFT)
        return rest_for_shift(slot, event);

    /* A slot that fails does so fast: without a rest it would claim more than any other. */
    if (entry->verdict != LIFE_NONE && entry->verdict != LIFE_FORMED)
        return rest(slot, event);
    return work(slot, event);
}

static enum slot_action on_stored(struct slot *slot, const struct slot_event *event)
{
    slot->ledger = *event->ledger;
    slot->has_archive = false;
    if (slot->action != SLOT_LOAD)
        slot->store_failures = 0;
    if (slot->ledger.block != REASON_NONE) {
        note(slot, HEALTH_BLOCKED, slot->ledger.block, NULL);
        return pause_for(slot, SLOT_BLOCKED, slot->policy->audit_ms);
    }
    return slot->action == SLOT_RECORD ? on_recorded(slot, event) : on_loaded(slot, event);
}

static enum slot_action on_stale(struct slot *slot, const struct slot_event *event)
{
    if (slot->action != SLOT_ATTACH)
        return SLOT_LOAD;
    note(slot, HEALTH_BLOCKED, REASON_DRIVE_IN_USE, slot->status.serial);
    return rest(slot, event);
}

/*
 * The same entry is offered again, since the drive may by then have only a short record of what
 * it tells. If the failed commit did happen, the entry is stale, and the ledger is read afresh.
 */
static enum slot_action on_not_stored(struct slot *slot, const struct slot_event *event)
{
    slot->unstored = slot->action;
    slot->entry.claims = false;
    if (slot->action == SLOT_RECORD && slot->entry.verdict == LIFE_NONE &&
        slot->entry.block == REASON_NONE)
        slot->unstored = SLOT_LOAD; /* it told nothing that an audit would not find again */
    return pause_for(slot, SLOT_REST, backoff_ms(++slot->store_failures, SECOND_MS, event->chance));
}

/* Events */

static enum slot_action on_reply(struct slot *slot, const struct slot_event *event)
{
    switch (slot->action) {
    case SLOT_STATUS:
        return on_status(slot, event);
    case SLOT_OPEN_SHIFT:
    case SLOT_CLOSE_SHIFT:
        return on_shift_command(slot, event);
    case SLOT_FORM:
        return on_form(slot, event);
    case SLOT_FENCE:
        return on_fence(slot, event);
    case SLOT_READ:
        return on_read(slot, event);
    case SLOT_CARRY_ON:
    case SLOT_LOAD:
    case SLOT_ATTACH:
    case SLOT_RECORD:
    case SLOT_IDLE:
    case SLOT_BLOCKED:
    case SLOT_REST:
    case SLOT_STOPPED:
        break;
    }
    UNREACHABLE();
}

static enum slot_action on_timer(struct slot *slot)
{
    enum slot_action unstored = slot->unstored;

    slot->unstored = SLOT_CARRY_ON;
    if (unstored != SLOT_CARRY_ON)
        return unstored;
    if (slot->ledger.drive == 0 || slot->action == SLOT_BLOCKED ||
        slot->condition.reason == REASON_OTHER_ENDPOINT)
        return SLOT_LOAD;
    return audit(slot);
}

static enum slot_action on_wake(struct slot *slot)
{
    if (slot->action == SLOT_BLOCKED)
        return SLOT_LOAD;
    if (slot->action != SLOT_IDLE)
        return SLOT_CARRY_ON;
    new_entry(slot, LIFE_NONE)->claims = true;
    return SLOT_RECORD;
}

static enum slot_action decide(struct slot *slot, const struct slot_event *event)
{
    switch (event->kind) {
    case SLOT_TIMER:
        return on_timer(slot);
    case SLOT_WAKE:
        return on_wake(slot);
    case SLOT_STOP:
        slot->leave = event->leave;
        return SLOT_CARRY_ON;
    case SLOT_REPLIED:
        return on_reply(slot, event);
    case SLOT_STORED:
        return on_stored(slot, event);
    case SLOT_STALE:
        return on_stale(slot, event);
    case SLOT_NOT_STORED:
        return on_not_stored(slot, event);
    }
    UNREACHABLE();
}

static bool may_leave(const struct slot *slot)
{
    switch (slot->leave) {
    case LEAVE_NEVER:
        return false;
    case LEAVE_WHEN_SETTLED:
        return !has_attempt(slot);
    case LEAVE_WHEN_HELPLESS:
        return !has_attempt(slot) || slot->action == SLOT_BLOCKED;
    case LEAVE_TO_SUCCESSOR:
        return slot->action != SLOT_FORM && slot->unstored != SLOT_RECORD;
    }
    UNREACHABLE();
}

void slot_init(struct slot *slot, const char *inn, const char *endpoint,
               const struct policy *policy)
{
    *slot = (struct slot){.inn = inn, .endpoint = endpoint, .policy = policy, .action = SLOT_REST};
}

enum slot_action slot_step(struct slot *slot, const struct slot_event *event)
{
    CHECK(slot->action != SLOT_STOPPED);
    enum slot_action next = decide(slot, event);

    if (next != SLOT_CARRY_ON)
        slot->action = next;
    if (!is_for_store(slot->action) && may_leave(slot))
        next = slot->action = SLOT_STOPPED;
    return next;
}

bool slot_is_working(const struct slot *slot)
{
    const struct condition *condition = &slot->condition;

    if (slot->leave != LEAVE_NEVER || condition->health == HEALTH_BLOCKED)
        return false;
    return condition->health != HEALTH_OFFLINE || condition->fault.blame == BLAME_CONTENT;
}
