/* What the libFuzzer targets share. A broken invariant is a failed CHECK. */
#pragma once

#include "base/json_read.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The tree of a text that must be well-formed. The caller frees it. */
struct json *fuzz_parse(struct bytes text);

bool fuzz_is_utf8(struct bytes text);

/* Whether it is whole elements to its end. */
bool fuzz_is_list(struct bytes tags);
