/* Serves openapi.json, the description of every route, which is built into the program. */
#pragma once

#include "api/router.h"

void openapi_serve(const struct call *call);
