/* CP866, the only text that a drive holds. */
#pragma once

#include "base/buffer.h"

/*
 * Appends UTF-8 text as CP866. A character that CP866 lacks, or a control character, becomes a
 * readable substitute; the result is true if none did.
 */
bool cp866_encode(struct buffer *out, const char *text);

/* Appends CP866 text as UTF-8, leaving out any NUL. */
void cp866_decode(struct buffer *out, struct bytes text);
