/* GET /v1/report. */
#pragma once

#include "api/router.h"

void admin_report(const struct call *call);
