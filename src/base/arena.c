#include "base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

/* Under AddressSanitizer each allocation gets a block of its own, so that overruns show. */
#ifdef __SANITIZE_ADDRESS__
enum { BLOCK_SIZE = 0 };
#else
enum { BLOCK_SIZE = 4000 };
#endif

struct arena_block {
    struct arena_block *next;
    alignas(max_align_t) uint8_t data[];
};

static uint8_t *take(struct arena *arena, size_t size)
{
    CHECK(size < SIZE_MAX / 2);
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (arena->blocks == NULL || size > arena->left) {
        size_t capacity = size > BLOCK_SIZE ? size : BLOCK_SIZE;
        struct arena_block *block = memory_resize(NULL, 1, sizeof *block + capacity);

        block->next = arena->blocks;
        *arena = (struct arena){block, capacity, arena->size + capacity};
    }
    arena->left -= size;
    return arena->blocks->data + arena->left;
}

void *arena_new(struct arena *arena, size_t count, size_t size)
{
    size_t total;

    CHECK(!__builtin_mul_overflow(count, size, &total));
    return memset(take(arena, total), 0, total);
}

struct bytes arena_copy(struct arena *arena, struct bytes bytes)
{
    uint8_t *copy = take(arena, bytes.size + 1);

    if (bytes.size > 0)
        memcpy(copy, bytes.data, bytes.size);
    copy[bytes.size] = '\0';
    return bytes_of(copy, bytes.size);
}

const char *arena_copy_text(struct arena *arena, const char *text)
{
    return text == NULL ? NULL : (const char *)arena_copy(arena, bytes_of_text(text)).data;
}

const char *arena_vformat(struct arena *arena, const char *format, va_list list)
{
    char *text;

    CHECK(vasprintf(&text, format, list) >= 0);
    const char *copy = arena_copy_text(arena, text);
    free(text);
    return copy;
}

const char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list list;

    va_start(list, format);
    const char *text = arena_vformat(arena, format, list);
    va_end(list);
    return text;
}

void arena_clear(struct arena *arena)
{
    /* The arena itself may live in one of its blocks. */
    struct arena_block *block = arena->blocks;

    *arena = (struct arena){0};
    while (block != NULL) {
        struct arena_block *next = block->next;

        free(block);
        block = next;
    }
}
