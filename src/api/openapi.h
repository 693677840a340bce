/* Serves openapi.json, the description of every route, which is built into the program. */
#pragma once

#include "api/router.h"

struct bytes openapi_document(void);
void openapi_serve(const struct call *call);
