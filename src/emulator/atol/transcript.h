/* A JSON task, rewritten as the fiscal tags that ATOL's driver would send to the register. */
#pragma once

#include "emulator/atol/grammar.h"
#include "emulator/till_draft.h"

/*
 * Appends the tags to `out`, and sets the draft's payments and flags. It judges only spelling: an
 * unknown key, a wrong type or word, text outside CP866. A refusal gives the key's path.
 */
MUST_USE bool transcript_write(const struct json *task, const struct term *terms,
                               enum format format, struct buffer *out, struct till_draft *draft,
                               struct refusal *refusal);
