/*
 * The commands in a file for `kvit send`: one command, a JSON array of them, or one a line. The
 * file is read whole first, so that one which is cut short or broken sends nothing.
 */
#pragma once

#include "base/arena.h"
#include "base/text.h"

enum { ORDERS_BYTES_MAX = 256 << 20 };

struct order {
    struct bytes command;           /* a JSON object */
    size_t place;                   /* its line, or its number in the array, from 1 */
    const char *pool, *external_id; /* each may be NULL */

    /* The server's answer. */
    int status;        /* 0 until there is one */
    struct bytes body; /* JSON: the receipt, or the problem */
    bool is_final;
};

/* Zeroed, it is empty. */
struct orders {
    struct order *items;
    size_t count, capacity;
    const char *place_name; /* "line" or "command" */
    struct buffer text;
    struct arena arena;
};

/* A NULL path is standard input. */
MUST_USE bool orders_read(struct orders *orders, const char *path, struct error *error);
void orders_clear(struct orders *orders);
