/* The slot protocol: from each event to its step. See slot_steps.h. */
#include <stdlib.h>

#include "base/text.h"
#include "core/backoff.h"
#include "core/slot_steps.h"

static bool is_for_store(enum slot_action action)
{
    return action == SLOT_LOAD || action == SLOT_ATTACH || action == SLOT_RECORD;
}

enum slot_action slot_pause(struct slot *slot, enum slot_action action, int64_t wait_ms)
{
    slot->wait_ms = wait_ms;
    return action;
}

enum slot_action slot_rest(struct slot *slot, const struct slot_event *event)
{
    return slot_pause(slot, SLOT_REST,
                      backoff_ms(++slot->failures, slot->policy->backoff_max_ms, event->chance));
}

/* Each new shift costs two documents, so trouble with shifts is retried ever more rarely. */
enum slot_action slot_rest_for_shift(struct slot *slot, const struct slot_event *event)
{
    return slot_pause(slot, SLOT_REST, backoff_ms(++slot->shift_failures, HOUR_MS, event->chance));
}

enum slot_action slot_park(struct slot *slot, const struct slot_event *event)
{
    slot->failures = 0;
    return slot_pause(slot, SLOT_PARKED, backoff_jitter_ms(slot->policy->audit_ms, event->chance));
}

struct entry *slot_new_entry(struct slot *slot, enum life_input verdict)
{
    slot->entry = (struct entry){.last_number = slot->ledger.last_number,
                                 .last_sign = slot->ledger.last_sign,
                                 .verdict = verdict};
    return &slot->entry;
}

/* Failures */

/* Silence never settles an attempt, but once it has lasted long enough it opens a review. */
enum slot_action slot_fail(struct slot *slot, const struct slot_event *event)
{
    const struct attempt *attempt = &slot->ledger.attempt;

    if (!slot_has_attempt(slot) || attempt->in_review ||
        llabs(event->wall_ms - attempt->sent_ms) < slot->policy->doubt_ms)
        return slot_rest(slot, event);
    slot_new_entry(slot, LIFE_UNSETTLED)->fault = slot->condition.fault;
    return SLOT_RECORD;
}

void slot_note_fault(struct slot *slot, const struct fault *fault)
{
    enum reason reason = fault->blame == BLAME_LINK ? REASON_UNREACHABLE : REASON_DEVICE_ERROR;

    slot->condition = (struct condition){HEALTH_OFFLINE, reason, *fault};
}

enum slot_action slot_fail_command(struct slot *slot, const struct slot_event *event)
{
    slot_note_fault(slot, &event->reply->fault);
    return slot_fail(slot, event);
}

void slot_note(struct slot *slot, enum health health, enum reason reason, const char *detail)
{
    slot->condition = (struct condition){health, reason};
    TEXT_COPY(slot->condition.fault.text, detail);
}

/* The store's answers */

static void forget_attempt(struct slot *slot)
{
    slot->attempt_fault = (struct fault){0};
    slot->attempt_result = (struct attributes){0};
}

static enum slot_action on_loaded(struct slot *slot, const struct slot_event *event)
{
    if (slot_has_attempt(slot) && !text_equal(slot->ledger.attempt.endpoint, slot->endpoint)) {
        slot_note(slot, HEALTH_BLOCKED, REASON_OTHER_ENDPOINT, slot->ledger.attempt.endpoint);
        return slot_fail(slot, event);
    }
    return slot_audit(slot);
}

static enum slot_action on_recorded(struct slot *slot, const struct slot_event *event)
{
    const struct entry *entry = &slot->entry;

    if (entry->is_interim)
        return slot_read_on(slot, event);
    if (entry->claims && slot_has_attempt(slot)) {
        forget_attempt(slot);
        return SLOT_FORM;
    }
    if (slot->ledger.is_unread && entry->verdict != LIFE_UNSETTLED)
        return slot_recover(slot, event);
    if (entry->claims && slot->ledger.mode == MODE_WORKING) {
        int64_t audit_ms = backoff_jitter_ms(slot->policy->audit_ms, event->chance);

        slot->failures = 0;
        return slot_pause(slot, SLOT_IDLE,
                          lesser(audit_ms, slot->shift.close_at_ms - event->now_ms));
    }

    if (entry->verdict == LIFE_NOT_FORMED && entry->fault.blame == BLAME_SHIFT)
        return slot_rest_for_shift(slot, event);

    /* A slot that fails does so fast: without a rest it would claim more than any other. */
    if (entry->verdict != LIFE_NONE && entry->verdict != LIFE_FORMED)
        return slot_rest(slot, event);
    return slot_work(slot, event);
}

/* What the slot has learnt of the open attempt is kept only while the ledger stays as it was. */
static void take_ledger(struct slot *slot, const struct slot_event *event)
{
    struct ledger ledger = *event->ledger;

    if (ledger.drive == slot->ledger.drive && ledger.version == slot->ledger.version) {
        TEXT_COPY(ledger.attempt.other_serial, slot->ledger.attempt.other_serial);
    } else if (slot->action != SLOT_RECORD) {
        forget_attempt(slot);
        slot->quiet_until_ms = event->now_ms + slot->quiet_ms;
    }
    if (ledger.drive != slot->ledger.drive)
        slot->shift = (struct shift){0};
    if (ledger.drive != slot->ledger.drive || ledger.is_unread)
        slot->errand = (struct errand){0};
    slot->ledger = ledger;
    slot->has_archive = slot->action == SLOT_RECORD && slot->entry.is_interim;
}

static enum slot_action on_stored(struct slot *slot, const struct slot_event *event)
{
    bool was_blocked = slot->ledger.block != REASON_NONE, has_written = slot->action != SLOT_LOAD;

    take_ledger(slot, event);
    if (has_written)
        slot->store_failures = 0;
    if (slot->ledger.block != REASON_NONE) {
        slot_note(slot, HEALTH_BLOCKED, slot->ledger.block, NULL);
        return has_written ? slot_park(slot, event) : slot_audit(slot);
    }
    if (slot->ledger.drive == 0 && has_written) {
        slot_note(slot, HEALTH_READY, REASON_NONE, NULL);
        TEXT_FORMAT(slot->condition.fault.text, "the register holds drive %s", slot->status.serial);
        return slot_park(slot, event);
    }
    return slot->action == SLOT_RECORD && !was_blocked ? on_recorded(slot, event)
                                                       : on_loaded(slot, event);
}

static enum slot_action on_stale(struct slot *slot, const struct slot_event *event)
{
    if (slot->action != SLOT_ATTACH)
        return SLOT_LOAD;
    slot_note(slot, HEALTH_BLOCKED, REASON_DRIVE_IN_USE, slot->status.serial);
    return slot_rest(slot, event);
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
    return slot_pause(slot, SLOT_REST,
                      backoff_ms(++slot->store_failures, SECOND_MS, event->chance));
}

/* Events */

static enum slot_action on_reply(struct slot *slot, const struct slot_event *event)
{
    switch (slot->action) {
    case SLOT_STATUS:
        return slot_on_status(slot, event);
    case SLOT_OPEN_SHIFT:
    case SLOT_CLOSE_SHIFT:
        return slot_on_shift_command(slot, event);
    case SLOT_FORM:
        return slot_on_form(slot, event);
    case SLOT_FENCE:
        return slot_on_fence(slot, event);
    case SLOT_LOOK:
        return slot_on_look(slot, event);
    case SLOT_READ:
        return slot_on_read(slot, event);
    case SLOT_CARRY_ON:
    case SLOT_LOAD:
    case SLOT_ATTACH:
    case SLOT_RECORD:
    case SLOT_IDLE:
    case SLOT_PARKED:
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
    if (slot->ledger.drive == 0 || slot->action == SLOT_PARKED ||
        slot->condition.reason == REASON_OTHER_ENDPOINT)
        return SLOT_LOAD;
    return slot_audit(slot);
}

static enum slot_action on_wake(struct slot *slot)
{
    if (slot->action != SLOT_IDLE)
        return SLOT_CARRY_ON;
    slot_new_entry(slot, LIFE_NONE)->claims = true;
    return SLOT_RECORD;
}

static enum slot_action decide(struct slot *slot, const struct slot_event *event)
{
    switch (event->kind) {
    case SLOT_TIMER:
        return on_timer(slot);
    case SLOT_WAKE:
        return on_wake(slot);
    case SLOT_NEWS:
        slot->has_news = true;
        return SLOT_CARRY_ON;
    case SLOT_ERRAND:
        slot->errand = event->errand;
        if (event->errand.needs_status)
            slot->status_due_ms = event->now_ms;
        return SLOT_CARRY_ON;
    case SLOT_STOP:
        if (slot->leave != LEAVE_AT_ONCE)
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

/* News waits for the slot's next pause: what it is doing meanwhile is at worst found stale. */
static bool heeds_news(const struct slot *slot)
{
    return slot->has_news && slot->unstored == SLOT_CARRY_ON &&
           (slot->action == SLOT_IDLE || slot->action == SLOT_PARKED || slot->action == SLOT_REST);
}

/* A busy slot comes to its errand between two receipts. One that pauses must be sent on it. */
static bool is_free_for_errand(const struct slot *slot)
{
    return slot->errand.number != 0 && slot->leave == LEAVE_NEVER &&
           (slot->action == SLOT_IDLE ||
            (slot->action == SLOT_PARKED && slot->ledger.block == REASON_NONE));
}

static bool may_leave(const struct slot *slot)
{
    switch (slot->leave) {
    case LEAVE_NEVER:
        return false;
    case LEAVE_WHEN_SETTLED:
        return !slot_has_attempt(slot);
    case LEAVE_WHEN_HELPLESS:
        return !slot_has_attempt(slot) || slot->ledger.block != REASON_NONE;
    case LEAVE_TO_SUCCESSOR:
        return slot->action != SLOT_FORM && slot->unstored != SLOT_RECORD;
    case LEAVE_AT_ONCE:
        return true;
    }
    UNREACHABLE();
}

void slot_init(struct slot *slot, const char *inn, const char *endpoint, int64_t quiet_ms,
               const struct policy *policy)
{
    *slot = (struct slot){.inn = inn,
                          .endpoint = endpoint,
                          .policy = policy,
                          .quiet_ms = quiet_ms,
                          .action = SLOT_REST};
}

enum slot_action slot_step(struct slot *slot, const struct slot_event *event)
{
    CHECK(slot->action != SLOT_STOPPED);
    enum slot_action next = decide(slot, event);

    if (next != SLOT_CARRY_ON)
        slot->action = next;
    if (heeds_news(slot) && slot->leave != LEAVE_AT_ONCE)
        next = slot->action = SLOT_LOAD;
    if (is_free_for_errand(slot))
        next = slot->action = slot_work(slot, event);
    if (next == SLOT_LOAD)
        slot->has_news = false;
    if (next == SLOT_STATUS)
        slot->status_asked_ms = event->now_ms;
    if (!is_for_store(slot->action) && may_leave(slot))
        next = slot->action = SLOT_STOPPED;
    return next;
}

bool slot_is_working(const struct slot *slot)
{
    const struct condition *condition = &slot->condition;

    if (slot->leave != LEAVE_NEVER || slot->ledger.mode != MODE_WORKING)
        return false;
    return condition->health == HEALTH_STARTING || condition->health == HEALTH_READY ||
           (condition->health == HEALTH_OFFLINE && condition->fault.blame == BLAME_CONTENT);
}
