/*
 * The connection to one register, and its link layer: one request and its reply at a time.
 *
 * A request goes out once, on either link. Anything unexpected resets the connection, and each new
 * one first waits until the register has finished whatever it took earlier.
 */
#pragma once

#include "drivers/driver.h"
#include "drivers/shtrih/shtrih_command.h"

enum { SHTRIH_PORT = 7778 };

struct shtrih_line;

/* Valid during the callback. */
struct shtrih_ending {
    enum outcome outcome; /* done: the register answered that command, perhaps with an error */
    struct shtrih_answer answer; /* if done */
    const char *failure;         /* if not */
};

/* It may make the next request, or free the line. */
typedef void shtrih_callback(void *context, const struct shtrih_ending *ending);

/* Connects only when first asked. NULL on failure. */
struct shtrih_line *shtrih_line_new(struct loop *loop, const struct link_options *options,
                                    shtrih_callback *callback, void *context, struct error *error);

/* A request in flight is dropped without its callback. */
void shtrih_line_free(struct shtrih_line *line);

bool shtrih_line_is_connected(const struct shtrih_line *line);

/* Copies the request. Connecting may take the device's timeout, and the reply as long again. */
void shtrih_line_ask(struct shtrih_line *line, struct bytes request);
