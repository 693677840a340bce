/*
 * A drive's archive. Every document keeps a short record of 16 bytes; the newest also keep their
 * tags, within a budget of memory, as a real drive keeps them only until its buffer fills.
 */
#pragma once

#include "emulator/shelf.h"
#include "emulator/till_draft.h"

enum { TILL_ARCHIVE_FULL_MIN = 16 }; /* this many keep their tags, whatever the budget */

struct till_archive {
    struct buffer records;
    struct bytes *ring; /* the tags of document N are at N modulo ring_size */
    size_t ring_size;
    uint32_t decayed; /* the documents up to this one are short */
    size_t bytes, budget_bytes;
    struct shelf shelf;
};

struct archived_document {
    enum sheet_kind kind;
    enum operation operation;
    uint32_t time_s; /* by the register's clock */
    uint32_t sign;
    int64_t total_kopecks;
    struct bytes tags; /* empty if only the short record is left */
};

void till_archive_init(struct till_archive *archive, size_t budget_bytes);
void till_archive_clear(struct till_archive *archive);

/* The number of the last document; they count from 1. */
uint32_t till_archive_last(const struct till_archive *archive);

/* Copies the entry. */
void till_archive_append(struct till_archive *archive, const struct archived_document *entry);

/* The document must exist. Its tags are valid until the archive next changes. */
struct archived_document till_archive_read(const struct till_archive *archive, uint32_t number);

/* Leaves only the short record of each document from `first` on. */
void till_archive_shorten(struct till_archive *archive, uint32_t first);

/* Puts the short record of the entry in the place of a document, which must exist. */
void till_archive_replace(struct till_archive *archive, uint32_t number,
                          const struct archived_document *entry);

/* Forgets the documents after `last`. */
void till_archive_truncate(struct till_archive *archive, uint32_t last);
