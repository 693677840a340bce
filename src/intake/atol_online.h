/*
 * The ATOL Online API, versions 4 and 5. Each handler takes every method and checks the token
 * itself, so that every refusal is in ATOL's JSON. An error's text starts with ATOL's own words.
 */
#pragma once

#include "api/router.h"

/* GET or POST /possystem/{version}/getToken */
void atol_online_log_in(const struct call *call);

/* POST /possystem/{version}/{group_code}/{operation} */
void atol_online_register(const struct call *call);

/* GET /possystem/{version}/{group_code}/report/{uuid} */
void atol_online_report(const struct call *call);

/* Any other path under /possystem. */
void atol_online_refuse_path(const struct call *call);
