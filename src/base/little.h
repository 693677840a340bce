/* Little-endian numbers of up to 8 bytes, as binary protocols have them. */
#pragma once

#include "base/buffer.h"

/* The low `size` bytes of `number`. */
static inline void little_put(struct buffer *out, int64_t number, size_t size)
{
    for (size_t i = 0; i < size; i++)
        buffer_add_byte(out, (uint8_t)((uint64_t)number >> 8 * i));
}

/* Bytes past the end of `data` read as zero. */
static inline int64_t little_at(struct bytes data, size_t offset, size_t size)
{
    uint64_t number = 0;

    for (size_t i = 0; i < size && offset + i < data.size; i++)
        number |= (uint64_t)data.data[offset + i] << 8 * i;
    return (int64_t)number;
}

/* What follows the first `offset` bytes; empty if nothing does. */
static inline struct bytes little_after(struct bytes data, size_t offset)
{
    return offset < data.size ? bytes_of(data.data + offset, data.size - offset) : bytes_of("", 0);
}
