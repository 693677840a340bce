/* Reading the files that a person names. */
#pragma once

#include "base/text.h"

/*
 * Fills the empty `out` with all of a file, less a UTF-8 byte order mark. A NULL path is standard
 * input. The error gives the cause and leaves the path to the caller.
 */
MUST_USE bool file_read(const char *path, size_t most_bytes, struct buffer *out,
                        struct error *error);
