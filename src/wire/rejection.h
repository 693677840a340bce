/* Why a command was rejected, as JSON. */
#pragma once

#include "base/buffer.h"
#include "core/event.h"

/* {code, detail, errors} */
void rejection_write_reason(struct buffer *out, const char *key, const struct rejection *rejection);
