/* Which IP addresses a call may go to when someone other than the operator has chosen the host. */
#pragma once

#include "base/check.h"

/* An IPv4 network is kept as the IPv6 one that maps it. */
struct network {
    uint8_t bytes[16];
    unsigned prefix_bits;
};

/* Reads ADDRESS or ADDRESS/BITS. False too if a bit beyond the prefix is set. */
MUST_USE bool network_parse(const char *text, struct network *network);

/* Public addresses pass, and those in these networks. */
struct address_guard {
    const struct network *allowed;
    size_t allowed_count;
};

/* `address` is numeric. Anything else does not pass. */
bool address_passes(const struct address_guard *guard, const char *address);
