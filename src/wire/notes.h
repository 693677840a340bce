/* Remarks about places in a request: the faults that refuse it, or warnings that go with it. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

enum { NOTES_MAX = 100 }; /* further ones are only counted */

struct note {
    const char *pointer; /* RFC 6901, from the command's root */
    const char *detail;
    struct note *next;
};

/* Zeroed but for the arena, it is empty. */
struct notes {
    struct arena *arena;
    struct note *first, *last;
    size_t count;
};

/* Copies `pointer`. */
PRINTF_LIKE(3) void notes_add(struct notes *notes, const char *pointer, const char *format, ...);
__attribute__((format(printf, 3, 0))) void notes_vadd(struct notes *notes, const char *pointer,
                                                      const char *format, va_list list);

/* As an array of {pointer, detail}. */
void notes_write(struct buffer *out, const char *key, const struct notes *notes);
