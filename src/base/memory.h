/*
 * Allocation that succeeds or ends the process. Stopping is always safe, since nothing is
 * acknowledged or sent before it is on disk. Release with free().
 */
#pragma once

#include <stddef.h>

/* Zeroed. */
__attribute__((returns_nonnull)) void *memory_new(size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_resize(void *block, size_t count, size_t size);

/* NULL gives NULL. */
char *memory_copy_text(const char *text);
