/*
 * Memory for small things that are kept long and given back in about the order they were taken.
 *
 * Left to malloc, they would lie scattered among the short-lived pieces of each request, and every
 * later request would pay for searching the gaps. A shelf cuts them from large blocks, and frees a
 * block when all its pieces are back.
 */
#pragma once

#include "base/check.h"

struct shelf {
    struct shelf_block *block; /* the one being cut, or NULL */
    size_t block_bytes, used_bytes;
};

/* `budget_bytes` is about how much will be out at once. */
struct shelf shelf_make(size_t budget_bytes);

/* Pieces that are still out stay valid. */
void shelf_clear(struct shelf *shelf);

/* Not zeroed, and aligned for pointers and 64-bit integers. */
__attribute__((returns_nonnull)) void *shelf_take(struct shelf *shelf, size_t size);

/* Takes NULL. */
void shelf_give_back(const void *piece);
