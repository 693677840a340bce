/*
 * A device's wire trace, for bug reports: a line for each message, appended in one write.
 *
 * Each driver masks what it writes, since only it knows where its protocol puts passwords and
 * people's details. The file stops growing at TRACE_BYTES_MAX. A failed write loses only its line.
 */
#pragma once

#include "drivers/driver.h"

enum { TRACE_BYTES_MAX = 100 << 20 };

/* Zeroed, it is off. */
struct trace {
    struct loop *loop;
    int descriptor;
    char slot[132];
};

/* Stays off if the device has no `trace_file`. */
MUST_USE bool trace_open(struct trace *trace, struct loop *loop, const struct link_options *options,
                         struct error *error);
void trace_close(struct trace *trace);

static inline bool trace_is_on(const struct trace *trace)
{
    return trace->loop != NULL;
}

/* `direction` is '>' towards the device, '<' from it, or '!' for an event of the link. */
void trace_write(const struct trace *trace, char direction, const char *text);

/* Whether a fiscal tag tells who a person is, or how to reach one. */
bool trace_hides_tag(int64_t tag);

/* Whether a value of any other field may hold an e-mail address. */
bool trace_hides_text(struct bytes value);
