/*
 * Backups over the API. An operator orders one, watches it being made, fetches it piece by piece
 * and drops it. So no request is long and none is large, however large the store.
 *
 * A node keeps one at a time, and drops one that nobody asks about.
 */
#pragma once

#include "api/router.h"

/* Copies `location`, which is the store's. */
struct backups *backups_new(struct loop *loop, const char *location);
void backups_free(struct backups *backups);

/* POST /v1/backups, GET and DELETE /v1/backups/{id}, and GET /v1/backups/{id}/content. */
void backups_order(const struct call *call);
void backups_show(const struct call *call);
void backups_drop(const struct call *call);
void backups_fetch(const struct call *call);
