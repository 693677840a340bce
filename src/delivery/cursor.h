/*
 * A place in the log of events, as callers get it. It is sealed: a sequence number would tell a
 * shop how much the others send.
 */
#pragma once

#include "store/store.h"

struct cursor {
    int64_t incarnation, place;
};

struct cursor_text {
    char text[49];
};

struct cursor_text cursor_seal(struct store *store, struct cursor cursor);

/* False if it is no cursor at all. One from another installation gets an incarnation of -1. */
MUST_USE bool cursor_open(struct store *store, const char *text, struct cursor *cursor);

#define CURSOR_GONE_DETAIL                                                                         \
    "The cursor is from before a restore or from another store, or its events have been pruned."
