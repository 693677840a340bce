/*
 * What the three files of the slot protocol share. slot.c turns events into steps, slot_work.c has
 * the steps of a drive that agrees with its ledger, and slot_audit.c those that find out whether
 * it does. Each step returns the next action.
 */
#pragma once

#include "core/slot.h"

static inline bool slot_has_attempt(const struct slot *slot)
{
    return slot->ledger.attempt.receipt != 0;
}

/* slot.c */

void slot_note(struct slot *slot, enum health health, enum reason reason, const char *detail);
void slot_note_fault(struct slot *slot, const struct fault *fault);
struct entry *slot_new_entry(struct slot *slot, enum life_input verdict);
enum slot_action slot_pause(struct slot *slot, enum slot_action action, int64_t wait_ms);
enum slot_action slot_park(struct slot *slot, const struct slot_event *event);
enum slot_action slot_rest(struct slot *slot, const struct slot_event *event);
enum slot_action slot_rest_for_shift(struct slot *slot, const struct slot_event *event);

/* After a failure that has been noted, and after a command's. */
enum slot_action slot_fail(struct slot *slot, const struct slot_event *event);
enum slot_action slot_fail_command(struct slot *slot, const struct slot_event *event);

/* slot_work.c */

/* The drive agrees with the ledger, and no attempt is open. */
enum slot_action slot_work(struct slot *slot, const struct slot_event *event);
enum slot_action slot_on_form(struct slot *slot, const struct slot_event *event);
enum slot_action slot_on_look(struct slot *slot, const struct slot_event *event);
enum slot_action slot_on_shift_command(struct slot *slot, const struct slot_event *event);

/* Makes the new entry tell that the open attempt has become that document. */
enum slot_action slot_record_formed(struct slot *slot, const struct slot_event *event,
                                    struct attributes attributes);

/* slot_audit.c */

enum slot_action slot_audit(const struct slot *slot);
enum slot_action slot_on_fence(struct slot *slot, const struct slot_event *event);
enum slot_action slot_on_status(struct slot *slot, const struct slot_event *event);
enum slot_action slot_on_read(struct slot *slot, const struct slot_event *event);

/* Asks for the next document, or records what all of them have shown. */
enum slot_action slot_read_on(struct slot *slot, const struct slot_event *event);

/* A batch of an unread drive's documents has been recorded. */
enum slot_action slot_recover(struct slot *slot, const struct slot_event *event);

/* Keeps what the device says that the open attempt became. False if it names another drive. */
bool slot_note_result(struct slot *slot, const struct attributes *result);
