/*
 * The promises, held against the book. Each function is told of one thing as it happens, checks
 * it, and writes it down. What was formed is never learnt from kvit, only from the drives.
 */
#pragma once

#include "base/json_read.h"
#include "book.h"

/* A receipt's change of state, as the store's log of events has it. */
struct checker_change {
    int64_t version;
    enum state state;
    enum reason reason;
    int slot; /* or -1 */
    int64_t device_code;
    struct paper *document; /* that its row names, if a drive has such a one */
};

/* kvit has sent a request to a register. */
void checker_note_command(int slot, const char *body);

/* Likewise, to a Shtrih-M register. */
void checker_note_frame(int slot, struct bytes payload);

/* A drive has signed. */
void checker_note_paper(struct paper *paper);

/* The store has committed. A commit's blocks are told before its changes. */
void checker_note_block(int slot, enum reason reason);
void checker_note_change(struct order *order, const struct checker_change *change);

/* The API has shown a receipt. */
void checker_note_receipt(struct order *order, const struct json *receipt);
