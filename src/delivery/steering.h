/* The operators' API for subscriptions. */
#pragma once

#include "api/router.h"

/* GET /v1/subscriptions. */
void steering_list(const struct call *call);

/* POST /v1/subscriptions/{subscription}/{steering}. */
void steering_act(const struct call *call);
