/* JSON Schemas for integrators. They are cut out of openapi.json, so there is one description. */
#pragma once

#include "base/buffer.h"

/* `name` is "command" or "event". False if it is neither. */
MUST_USE bool schemas_write(struct buffer *out, const char *name);
