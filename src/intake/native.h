/* The native API for receipts. */
#pragma once

#include "api/router.h"

/* POST /v1/receipts and /v1/receipts/batch. */
void native_submit(const struct call *call);
void native_submit_batch(const struct call *call);

/* GET /v1/receipts/{id} and /v1/receipts. */
void native_get(const struct call *call);
void native_list(const struct call *call);
