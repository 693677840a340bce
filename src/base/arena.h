/* Memory for one piece of work, released all at once. A zeroed arena is empty and ready. */
#pragma once

#include <stdarg.h>

#include "base/bytes.h"

struct arena {
    struct arena_block *blocks;
    size_t left; /* unused bytes in the newest block */
    size_t size; /* of all the blocks */
};

/* Zeroed, and aligned for any type. */
__attribute__((returns_nonnull)) void *arena_new(struct arena *arena, size_t count, size_t size);

/* The copy is followed by a NUL that its size does not count. */
struct bytes arena_copy(struct arena *arena, struct bytes bytes);

/* NULL gives NULL. */
const char *arena_copy_text(struct arena *arena, const char *text);

PRINTF_LIKE(2) const char *arena_format(struct arena *arena, const char *format, ...);
__attribute__((format(printf, 2, 0))) const char *arena_vformat(struct arena *arena,
                                                                const char *format, va_list list);

/* Leaves the arena empty and ready. */
void arena_clear(struct arena *arena);
