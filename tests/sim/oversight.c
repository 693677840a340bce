#include "oversight.h"

#include "clock.h"
#include "racks.h"
#include "tally.h"
#include "world.h"

enum { RESERVE_DOCUMENTS = 10 }; /* that a spent drive is left with */

void oversight_lose_sight(struct drive *drive)
{
    drive->is_worked = false;
    for (struct paper *paper = drive->papers; paper != NULL; paper = paper->earlier)
        paper->is_owed_notice = false;
}

/* A slot that is left vacant reads no other drive either, and its pool does not wait for it. */
static void write_off(struct drive *drive)
{
    struct book_slot *slot = &book.slots[drive->slot];

    TRACE("store: drive %s is written off", drive->serial);
    tally("drive", "written_off");
    book_excuse_forgotten(drive);
    if (slot->mode != MODE_VACANT)
        return;
    slot->was_written_off = true;
    book_excuse_forgotten(slot->drive);
}

/* What the drive has signed since kvit last saw it is not kvit's to know. */
static void retire(const struct drive *drive, uint32_t last_number)
{
    TRACE("store: drive %s is retired", drive->serial);
    tally("drive", "retired");
    REQUIRE(book.slots[drive->slot].drive != drive || drive->was_wound_back ||
                drive->last_number != last_number || racks_is_at_rest(drive->slot),
            PROMISE_SLOT, "drive %s is let go with its shift open, or before the OFD has it all",
            drive->serial);
}

void oversight_note_drive(struct drive *drive, const struct oversight_drive *stored)
{
    const struct book_slot *slot = &book.slots[drive->slot];

    if (stored->is_written_off && !drive->is_written_off)
        write_off(drive);
    else if (drive->is_in_service && !stored->is_in_service && slot->mode == MODE_VACANT &&
             slot->mode_before == MODE_RETIRING)
        retire(drive, stored->last_number);
    if (drive->is_written_off && stored->is_in_service)
        tally("drive", "came_back");
    if (stored->reconciled_number > drive->reconciled_number)
        tally("drive", "reconciled");
    drive->reconciled_number = stored->reconciled_number;
    if (stored->is_unread)
        oversight_lose_sight(drive);
    drive->is_in_service = stored->is_in_service;
    drive->is_written_off = stored->is_written_off;
    drive->was_in_service |= stored->is_in_service;
    drive->was_unread |= stored->is_unread;
    drive->first_number = stored->first_number;
}

static bool is_nearly_full(int slot)
{
    for (const struct drive *drive = book.slots[slot].drive; drive != NULL; drive = drive->earlier)
        if (drive->highest_number >= plan->drive_documents - RESERVE_DOCUMENTS)
            return true;
    return false;
}

void oversight_note_slot(int slot, enum reason trouble)
{
    struct book_slot *seen = &book.slots[slot];

    if (trouble == REASON_SPENT) {
        tally("drive", "spent");
        REQUIRE(seen->was_worn || is_nearly_full(slot), PROMISE_REASON,
                "%s is spent with room and time left", plan->slots[slot].name);
    }
    seen->trouble = trouble;
}

static bool has_cause(int slot, enum reason kind)
{
    const struct book_slot *seen = &book.slots[slot];

    if (kind == REASON_OUTAGE)
        return seen->trouble != REASON_NONE || seen->trouble_before != REASON_NONE;
    if (kind == REASON_CLOCK_DRIFT)
        return book.has_clock_jumped || book.has_rack_clock_jumped;
    if (kind == REASON_OFD_BACKLOG)
        return seen->was_worn || book.has_rack_clock_jumped;
    return seen->was_worn || is_nearly_full(slot);
}

static bool has_stalled(const char *pool)
{
    for (int64_t number = 1; number <= book_order_count(); number++) {
        const struct order *order = book_order(number);

        if (order->version > 0 && !state_is_final(order->state) &&
            text_equal(plan->pools[order->pool].name, pool) &&
            (book.has_clock_jumped || clock_now_ms() - order->made_ms >= plan->stall_ms))
            return true;
    }
    return false;
}

void oversight_note_review(enum reason kind, const char *subject)
{
    bool is_true = true;

    if (kind == REASON_POOL_HELD) {
        is_true = book.restores > 0;
    } else if (kind == REASON_NODES_DISAGREE) {
        is_true = plan_is_cluster() && plan_has_disagreed();
    } else if (kind == REASON_STALLED) {
        is_true = has_stalled(subject);
    } else if (kind >= REASON_OUTAGE && kind <= REASON_CLOCK_DRIFT) {
        is_true = false;
        for (int slot = 0; slot < plan->slot_count; slot++)
            is_true |= plan_is_of_device(slot, subject) && has_cause(slot, kind);
    }
    REQUIRE(is_true, PROMISE_REASON, "%s has a review of %s for nothing", subject,
            reason_words(kind).code);
}
