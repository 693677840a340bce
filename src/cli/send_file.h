/*
 * The commands in a file for `kvit send`: one command, a JSON array of them, or one a line. The
 * file is read whole first, so that one which is cut short or broken sends nothing.
 */
#pragma once

#include "base/arena.h"
#include "base/text.h"

enum { SEND_FILE_BYTES_MAX = 256 << 20 };

struct send_entry {
    struct bytes command;           /* a JSON object */
    size_t place;                   /* its line, or its number in the array, from 1 */
    const char *pool, *external_id; /* each may be NULL */

    /* The server's answer. */
    int status;        /* 0 until there is one */
    struct bytes body; /* JSON: the receipt, or the problem */
    bool is_final, is_done;
};

static inline bool send_is_success(int status)
{
    return status == 200 || status == 202;
}

/* Zeroed, it is empty. */
struct send_file {
    struct send_entry *items;
    size_t count, capacity;
    const char *place_name; /* "line" or "command" */
    struct buffer text;
    struct arena arena;
};

/* A NULL path is standard input. */
MUST_USE bool send_file_read(struct send_file *file, const char *path, struct error *error);
void send_file_clear(struct send_file *file);
