/* 128-bit ids, and hexadecimal text. */
#pragma once

#include "base/bytes.h"

struct uuid {
    uint8_t bytes[16];
};

struct uuid_text {
    char text[37];
};

/* Makes a version 4 UUID of 16 bytes that are random, or cannot be told from random. */
struct uuid uuid_from_random(const uint8_t *bytes);

struct uuid_text uuid_format(struct uuid uuid);
MUST_USE bool uuid_parse(const char *text, struct uuid *uuid);

/* Writes two lower-case digits a byte, and a NUL. */
void hex_format(char *text, struct bytes bytes);

/* Reads the first 2 × `size` characters, in either case. */
MUST_USE bool hex_parse(const char *text, uint8_t *bytes, size_t size);
