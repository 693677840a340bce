/* The promises about slots and drives, and about the reviews that kvit opens by watching them. */
#pragma once

#include "book.h"

struct oversight_drive {
    bool is_in_service, is_written_off, is_unread;
    uint32_t first_number, last_number, reconciled_number;
};

/* Each is told what the store has committed, once the book has the slots' new modes. */
void oversight_note_drive(struct drive *drive, const struct oversight_drive *stored);
void oversight_note_slot(int slot, enum reason trouble);
void oversight_note_review(enum reason kind, const char *subject);

/* Its documents may be passed without a review of their own, until kvit has worked it again. */
void oversight_lose_sight(struct drive *drive);
