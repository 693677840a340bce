/* Units of measure: format 1.2 has codes for them (tag 2108), and format 1.05 free text (1197). */
#pragma once

#include "base/bytes.h"

enum { MEASURE_PIECE = 0, MEASURE_OTHER = 255 };

/* The usual abbreviation, in UTF-8. NULL for MEASURE_OTHER, and for what is not a code. */
const char *measure_name(int64_t code);

/* The code for a unit's name in CP866, whatever its case, dots and spaces; or MEASURE_OTHER. */
int64_t measure_find(struct bytes name);
