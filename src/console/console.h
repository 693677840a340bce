/*
 * The operators' console: a page that is part of the program, and what it needs beyond the native
 * API. Everything under /console/ belongs to that page, and changes with it.
 */
#pragma once

#include "api/router.h"
#include "store/store.h"

/* Borrows the services. The store must be drained before the first request, and before the end. */
struct console *console_new(const struct services *services);
void console_free(struct console *console);

void console_notice(struct console *console, const struct notice *notice);

/* GET /, and everything under /console/. */
void console_serve(const struct call *call);

/* What `kvit demo` adds to the console. A real server has none. */
struct playground {
    void (*write)(void *context, struct buffer *out); /* the members of its state */
    bool (*play)(void *context, const char *mishap);  /* false if it has no such mishap */
    void *context;
};

/* Borrows it. */
void console_set_playground(struct console *console, const struct playground *playground);
