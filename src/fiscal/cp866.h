/* CP866, the only text that a drive holds. */
#pragma once

#include "base/buffer.h"

enum { CP866_NO_BREAK_SPACE = 0xFF };

/*
 * Appends UTF-8 text as CP866. A character that CP866 lacks, or a control character, becomes a
 * readable substitute; the result is true if none did.
 */
bool cp866_encode(struct buffer *out, const char *text);

/*
 * Likewise, but if substitutes would take it past `limit`, those of several characters give way
 * to "?". Nothing is cut off, so the result may still be longer.
 */
bool cp866_encode_within(struct buffer *out, const char *text, size_t limit);

/* Appends CP866 text as UTF-8, leaving out any NUL. */
void cp866_decode(struct buffer *out, struct bytes text);
