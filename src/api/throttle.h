/*
 * Slows the guessing of tokens, without locking out the clients that share the guesser's address.
 *
 * A peer is an IPv4 address or an IPv6 /64. A guess is a wrong token that the peer has not shown
 * before. A peer that is out of guesses gets no verdict on a new token, right or wrong; tokens that
 * it has shown before are still judged. Repeats of one wrong token are limited by themselves.
 *
 * Times are on the monotonic clock. Past THROTTLE_MEMORY_MAX, the least recently used is forgotten.
 */
#pragma once

#include "base/crypto.h"

enum {
    THROTTLE_BURST = 10,         /* guesses by a peer, or repeats of a wrong token, at once */
    THROTTLE_REFILL_MS = 30000,  /* for each one more */
    THROTTLE_MEMORY_MAX = 20000, /* each of peers, right tokens and wrong tokens */
};

struct throttle *throttle_new(void);
void throttle_free(struct throttle *throttle);

/*
 * Records an attempt from a numeric address. Returns 0 if the peer may be told `is_right`, or else
 * how long it must wait.
 */
MUST_USE int64_t throttle_attempt_ms(struct throttle *throttle, const char *address,
                                     struct digest token, bool is_right, int64_t now_ms);
