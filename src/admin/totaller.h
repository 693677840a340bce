/* Keeps the store's running totals a moment behind its log. An idle server does nothing. */
#pragma once

#include "net/loop.h"
#include "store/store.h"

struct totaller *totaller_new(struct loop *loop, struct store *store);
void totaller_notice(struct totaller *totaller, const struct notice *notice);

/* Once the store has been drained. */
void totaller_free(struct totaller *totaller);
