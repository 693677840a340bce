/* A growing run of bytes. A zeroed buffer is empty and ready; setting `size` lower shortens it. */
#pragma once

#include "base/bytes.h"

struct buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
};

/* Makes room for `size` more bytes and returns where they go. The caller then raises `size`. */
uint8_t *buffer_reserve(struct buffer *buffer, size_t size);

void buffer_add(struct buffer *buffer, const void *data, size_t size);
void buffer_add_byte(struct buffer *buffer, uint8_t byte);
void buffer_add_text(struct buffer *buffer, const char *text);
PRINTF_LIKE(2) void buffer_format(struct buffer *buffer, const char *format, ...);

/* Both are valid until the buffer next changes. */
struct bytes buffer_bytes(const struct buffer *buffer);
const char *buffer_text(struct buffer *buffer);

/* Releases the memory, and leaves the buffer empty and ready. */
void buffer_clear(struct buffer *buffer);

/* A buffer also serves as a growing array, of items that were added whole. */
#define BUFFER_ITEMS(buffer, type) ((type *)(void *)(buffer)->data)
#define BUFFER_COUNT(buffer, type) ((buffer)->size / sizeof(type))
