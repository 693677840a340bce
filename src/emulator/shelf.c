#include "emulator/shelf.h"

#include <stdlib.h>

#include "base/memory.h"

/* Under AddressSanitizer each piece gets a block of its own, so that misuse shows. */
#ifdef __SANITIZE_ADDRESS__
enum { BLOCK_BYTES_MAX = 0 };
#else
enum { BLOCK_BYTES_MAX = 64 << 10 };
#endif

enum { BLOCKS_PER_BUDGET = 8 };

/* A piece is preceded by a cell that points to its block. */
union cell {
    struct shelf_block *block;
    int64_t alignment;
};

struct shelf_block {
    size_t holders; /* its pieces, and the shelf while it is being cut */
    union cell cells[];
};

static void let_go(struct shelf_block *block)
{
    if (block != NULL && --block->holders == 0)
        free(block);
}

struct shelf shelf_make(size_t budget_bytes)
{
    return (struct shelf){
        .block_bytes = (size_t)lesser((int64_t)budget_bytes / BLOCKS_PER_BUDGET, BLOCK_BYTES_MAX)};
}

void shelf_clear(struct shelf *shelf)
{
    let_go(shelf->block);
    shelf->block = NULL;
    shelf->used_bytes = 0;
}

void *shelf_take(struct shelf *shelf, size_t size)
{
    size_t bytes = (1 + (size + sizeof(union cell) - 1) / sizeof(union cell)) * sizeof(union cell);

    if (shelf->block == NULL || shelf->used_bytes + bytes > shelf->block_bytes) {
        size_t capacity = bytes > shelf->block_bytes ? bytes : shelf->block_bytes;

        shelf_clear(shelf);
        shelf->block = memory_resize(NULL, 1, sizeof *shelf->block + capacity);
        shelf->block->holders = 1;
    }

    union cell *cell = &shelf->block->cells[shelf->used_bytes / sizeof *cell];
    shelf->used_bytes += bytes;
    shelf->block->holders++;
    cell->block = shelf->block;
    return cell + 1;
}

void shelf_give_back(const void *piece)
{
    if (piece != NULL)
        let_go(((const union cell *)piece)[-1].block);
}
