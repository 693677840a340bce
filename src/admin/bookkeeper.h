/* Keeps the store's running totals a moment behind its log. An idle server does nothing. */
#pragma once

#include "net/loop.h"
#include "store/store.h"

struct bookkeeper *bookkeeper_new(struct loop *loop, struct store *store);
void bookkeeper_notice(struct bookkeeper *bookkeeper, const struct notice *notice);

/* Once the store has been drained. */
void bookkeeper_free(struct bookkeeper *bookkeeper);
