/* A receipt as the tasks of a job. */
#pragma once

#include "fiscal/drive.h"

/*
 * Appends them to an open JSON array; the last is the receipt itself. False, naming the tag, if the
 * receipt holds one that cannot be sent to a drive of that format: nothing is ever left out.
 */
MUST_USE bool atol_receipt_put(struct buffer *out, struct bytes receipt, enum format format,
                               struct fault *fault);
