/* What the commands say. Text may come from a server or a file, so all of it is made printable. */
#pragma once

#include "base/json_read.h"

/* One line on standard output. */
PRINTF_LIKE(1) void print_line(const char *format, ...);

/* One line on standard error. Returns EXIT_FAILURE. */
PRINTF_LIKE(1) int print_failure(const char *format, ...);

/* JSON for a program, as it is, and a newline. */
void print_raw(struct bytes json);
void print_json(const struct json *value);

/* Gathers the items of a list, in a buffer that starts empty, and prints them as {"items": […]}. */
void print_gather(struct buffer *items, const struct json *item);
void print_items(const struct buffer *items);
