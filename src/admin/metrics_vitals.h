/* The installation's series, which every node tells alike. */
#pragma once

#include "base/exposition.h"
#include "store/vitals.h"

void metrics_write_vitals(struct exposition *out, const struct vitals_query *vitals);
