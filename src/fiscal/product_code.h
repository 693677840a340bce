/* The product code of format 1.05 (tag 1162). */
#pragma once

#include "base/buffer.h"

/*
 * Appends the tag's value for `text`: 1 to 32 bytes as hex pairs with a space between them, an
 * EAN-13, a GS1 code with a serial number of 13 characters, or a tobacco pack's 29 characters.
 * False if it is none of these.
 */
MUST_USE bool product_code_read(struct buffer *out, const char *text);
