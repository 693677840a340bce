/*
 * A drive's archive. Every document keeps a short record of 16 bytes; the newest also keep their
 * tags, within a budget of memory, as a real drive keeps them only until its buffer fills.
 */
#pragma once

#include "emulator/draft.h"
#include "emulator/shelf.h"

enum { LEDGER_FULL_MIN = 16 }; /* this many keep their tags, whatever the budget */

struct ledger {
    struct buffer records;
    struct bytes *ring; /* the tags of document N are at N modulo ring_size */
    size_t ring_size;
    uint32_t decayed; /* the documents up to this one are short */
    size_t bytes, budget_bytes;
    struct shelf shelf;
};

struct ledger_entry {
    enum sheet_kind kind;
    enum operation operation;
    uint32_t time_s; /* by the register's clock */
    uint32_t sign;
    int64_t total_kopecks;
    struct bytes tags; /* empty if only the short record is left */
};

void ledger_init(struct ledger *ledger, size_t budget_bytes);
void ledger_clear(struct ledger *ledger);

/* The number of the last document; they count from 1. */
uint32_t ledger_last(const struct ledger *ledger);

/* Copies the entry. */
void ledger_append(struct ledger *ledger, const struct ledger_entry *entry);

/* The document must exist. Its tags are valid until the ledger next changes. */
struct ledger_entry ledger_read(const struct ledger *ledger, uint32_t number);

/* Leaves only the short record of each document from `first` on. */
void ledger_shorten(struct ledger *ledger, uint32_t first);

/* Puts the short record of the entry in the place of a document, which must exist. */
void ledger_replace(struct ledger *ledger, uint32_t number, const struct ledger_entry *entry);

/* Forgets the documents after `last`. */
void ledger_truncate(struct ledger *ledger, uint32_t last);
