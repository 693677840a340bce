/* A receipt as its buyer would see it, from the tags that go to the drive. */
#pragma once

#include "base/buffer.h"

/* An object, with the tags' numbers for rates, methods and the like. */
void paper_write(struct buffer *out, const char *key, struct bytes tags);

/* The QR code of `text`: an array of rows, each a string with 1 for a dark module. */
void paper_write_qr(struct buffer *out, const char *key, const char *text);
