/*
 * One simulated world: its dice, its time, its trace, and the promises that may break in it.
 *
 * A world has a process to itself, which ends with it. That is why the files here keep their
 * state in statics and free little: what they stand in for takes no context from its callers.
 */
#pragma once

#include "base/text.h"
#include "net/loop.h"

enum promise {
    PROMISE_FLUSHED,      /* a commit is reported only once it is on the disk */
    PROMISE_STORED,       /* acknowledged means stored */
    PROMISE_ATTEMPT,      /* a receipt is sent once for each attempt, after its commit */
    PROMISE_FENCED,       /* no document is formed after its attempt has been settled */
    PROMISE_ONE_DOCUMENT, /* and a second that the register made by itself is detected */
    PROMISE_ONE_RECEIPT,  /* for one id, with other content refused */
    PROMISE_DONE,         /* has exactly its document */
    PROMISE_NONE,         /* failed, cancelled and poison have no document */
    PROMISE_FINAL,        /* a final state never changes */
    PROMISE_EVENTS,       /* each version has its event */
    PROMISE_COUNTS,       /* a pool's counts are its rows' */
    PROMISE_REASON,       /* a block, a review or a failure has a true reason */
    PROMISE_NOTICED,      /* a stranger's document blocks its slot */
    PROMISE_REPAIR,   /* a surplus document has one repair, and one reversal if that is approved */
    PROMISE_SLOT,     /* a slot keeps to its mode, and retires only a drive that is at rest */
    PROMISE_ORDER,    /* of a pinned slot, of `after` and of `hold_ms` */
    PROMISE_HOLDER,   /* only the node that holds a slot writes in its ledger */
    PROMISE_LEASE,    /* a node writes to devices only within its lease, and is given all of it */
    PROMISE_PROGRESS, /* without faults, all work ends */
    PROMISE_API,      /* answers are as documented */
    PROMISE_COUNT,
};

enum { WORLD_BROKEN = 3 }; /* the exit status after a broken promise */

struct world_options {
    uint64_t seed;
    int64_t nodes, orders; /* 0 to leave it to the seed */
    bool is_traced;
    bool ignores[PROMISE_COUNT];
};

void world_begin(const struct world_options *options);
const char *world_promise_name(enum promise promise);

/* Unless the condition holds, says what is wrong and ends the process. */
#define REQUIRE(condition, promise, ...) ((condition) ? (void)0 : world_break(promise, __VA_ARGS__))
PRINTF_LIKE(2) void world_break(enum promise promise, const char *format, ...);

/* The hash covers each step and each message, whether or not the trace is printed. */
#define TRACE(...) (world_is_traced() ? world_trace(__VA_ARGS__) : (void)0)
bool world_is_traced(void);
PRINTF_LIKE(1) void world_trace(const char *format, ...);
void world_absorb(struct bytes bytes);
uint64_t world_hash(void);

int64_t world_below(int64_t bound);
int64_t world_between(int64_t least, int64_t most);
bool world_one_in(int64_t count);
void world_fill(void *bytes, size_t size);

/* From 1 to `most`, with each order of magnitude as likely as any other. */
int64_t world_span(int64_t most);

#define WORLD_PICK(array) ((array)[world_below(COUNT_OF(array))])
