/* The API that tells how the server is doing, and takes operators' decisions. */
#pragma once

#include "api/router.h"

/* GET /v1/status and /v1/slots. */
void admin_status(const struct call *call);
void admin_slots(const struct call *call);

/* GET /v1/reviews, and POST /v1/reviews/{id}/resolve. */
void admin_reviews(const struct call *call);
void admin_resolve(const struct call *call);
