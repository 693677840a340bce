/*
 * Host names to addresses, from the hosts file and DNS, without blocking the loop.
 *
 * Any number of callers share one query for a name, and its answer is kept for a few seconds.
 * Nothing is opened or read before the first name that is not a numeric address. The system's files
 * are read again when they have changed.
 */
#pragma once

#include <netinet/in.h>
#include <sys/queue.h>

#include "net/loop.h"

enum { RESOLVER_ADDRESSES_MAX = 6 };

struct addresses {
    char text[RESOLVER_ADDRESSES_MAX][INET6_ADDRSTRLEN];
    size_t count;
    const char *failure; /* static; why there are none */
};

/* The caller's own. It sets the callback and context, and zeroes the rest. */
struct lookup {
    loop_callback *callback;
    void *context;
    struct addresses found;
    bool waiting;
    LIST_ENTRY(lookup) link;
};

struct resolver *resolver_new(struct loop *loop);

/* Ends every query. The loop must make a turn between this and resolver_free. */
void resolver_cancel(struct resolver *resolver);
void resolver_free(struct resolver *resolver);

/* In place of /etc/resolv.conf and /etc/hosts. The paths are not copied. */
void resolver_use_files(struct resolver *resolver, const char *servers, const char *hosts);

/* True if `found` has been filled. Otherwise it is filled later, and the callback called. */
MUST_USE bool resolver_find(struct resolver *resolver, const char *host, struct lookup *lookup);

/* Withdraws a lookup, if it is waiting. */
void resolver_forget(struct lookup *lookup);

bool resolver_is_numeric(const char *host);
