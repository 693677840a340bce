/* The job that asks a register about itself and its drive. It changes nothing. */
#pragma once

#include "base/json_read.h"
#include "fiscal/drive.h"

/* Appends the job's tasks to an open JSON array. */
void atol_status_put_tasks(struct buffer *out);

/*
 * Reads the finished job's results. False if the serial, the INN, the format, the shift's state or
 * the last number is missing. A drive that is spent or failing is told by its warnings alone,
 * because its archive may still have to be read.
 */
MUST_USE bool atol_status_read(const struct json *results, struct drive_status *status,
                               struct fault *fault);
