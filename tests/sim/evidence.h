/* Reviews, held against the book: each document that one shows must be what it is said to be. */
#pragma once

#include "book.h"

/* The API has shown an open review. */
void evidence_note_review(const struct json *review);

/* The store has opened a repair, with that event. */
void evidence_note_repair(const struct order *order, struct paper *surplus, int64_t event);

/* The store has a receipt with that id, which reverses the paper. Returns its order. */
struct order *evidence_note_reversal(struct paper *surplus, const char *id);

/* The work is over, and the slot is ready and by its own account level with its drive. */
void evidence_note_level(int slot);
