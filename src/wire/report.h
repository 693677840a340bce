/* A report's rows as JSON. */
#pragma once

#include "core/report.h"

void report_write_row(struct buffer *out, const struct grouping *grouping,
                      const struct report_row *row);
