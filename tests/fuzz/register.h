/* The emulator's register with no network and no clock. Apart, since its names clash with ours. */
#pragma once

#include "base/json_read.h"
#include "fiscal/receipt.h"

enum { REGISTER_NOW_S = 1798880400, REGISTER_NUMBER = 7 }; /* Unix time; of every document */

#define REGISTER_INN "1234567894"

/* Forms a job's receipt, which must not be refused, and appends getFnDocument's result for it. */
void register_form(struct buffer *out, const struct json *tasks, enum format format,
                   enum operation operation, bool is_correction);
