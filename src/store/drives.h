/* Drives from their coming to their going. One that has gone keeps its row, and its receipts. */
#pragma once

#include "store/store.h"

/* Lists every drive ever seen, in the order of first contact. */
struct drives_query {
    struct job job;
    struct page page;

    const struct drive_record *drives;
    size_t count;
};

void store_list_drives(struct store *store, struct drives_query *query);

/* Within the store. */

struct commit;
struct db_row;

/* From `drives d`. */
#define DRIVE_COLUMNS                                                                              \
    "d.id, d.serial, d.inn, d.last_slot, (SELECT count(*) FROM slots WHERE name = d.slot),"        \
    " d.is_unread, d.shift_number, d.format, d.attached_ms, d.retired_ms, d.written_off_ms,"       \
    " d.checked_ms, d.last_number, d.warnings, d.expires_s, d.clock_s, d.ofd_oldest_s,"            \
    " d.ofd_backlog, d.pace_number, d.pace_ms, d.reconciled_ms, d.reconciled_number,"              \
    " d.reconciled_skipped, d.first_number, d.pass_stage"

void drives_take(struct db_row *row, struct drive_record *drive);

bool drives_read(struct commit *commit, const char *serial, struct drive_record *drive);

/* Nothing, unless that is the slot's drive on record. */
void drives_note_status(struct commit *commit, const char *slot, const struct drive_status *status,
                        int64_t checked_ms);

/* Lifts its block, if it has one. `ruling` is for the slot's next audit. */
void drives_unblock(struct commit *commit, int64_t drive, struct ruling ruling, int64_t now_ms);

/* Parts it from its slot, which then stays vacant or takes the drive that it finds. */
void drives_let_go(struct commit *commit, int64_t drive, bool vacates, int64_t now_ms);

/*
 * Retires a drive that is gone for good. Its open attempt is kept to be fenced, and that receipt
 * goes to review. Should the drive come back, it is read. NULL, or why it is refused.
 */
const char *drives_write_off(struct commit *commit, int64_t drive, int64_t now_ms);
