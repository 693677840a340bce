/* How a node's sources are doing, as metrics. */
#pragma once

#include "base/exposition.h"
#include "intake/source.h"

void source_metrics_write(struct exposition *out, const struct source_report *reports,
                          size_t count);
