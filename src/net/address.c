#include "net/address.h"

#include <arpa/inet.h>

#include "base/text.h"

enum { ADDRESS_BITS = 128, MAPPED_BITS = 96 };

#define IPV4(a, b, c, bits)                                                                        \
    {                                                                                              \
        {[10] = 0xFF, 0xFF, a, b, c}, MAPPED_BITS + (bits)                                         \
    }

static const struct network ipv4 = IPV4(0, 0, 0, 0), ipv6_global = {{0x20}, 3};

/* A gateway passes these on to the IPv4 address that they end with (RFC 6052). */
static const struct network translated = {{0x00, 0x64, 0xFF, 0x9B}, MAPPED_BITS};

/* What is not one host on the Internet, within IPv4 and global IPv6. */
static const struct network special[] = {
    IPV4(0, 0, 0, 8),               /* this host */
    IPV4(10, 0, 0, 8),              /* private */
    IPV4(100, 64, 0, 10),           /* behind a carrier's NAT */
    IPV4(127, 0, 0, 8),             /* loopback */
    IPV4(169, 254, 0, 16),          /* link-local */
    IPV4(172, 16, 0, 12),           /* private */
    IPV4(192, 0, 0, 24),            /* protocol assignments */
    IPV4(192, 0, 2, 24),            /* documentation */
    IPV4(192, 88, 99, 24),          /* 6to4 relays */
    IPV4(192, 168, 0, 16),          /* private */
    IPV4(198, 18, 0, 15),           /* benchmarks */
    IPV4(198, 51, 100, 24),         /* documentation */
    IPV4(203, 0, 113, 24),          /* documentation */
    IPV4(224, 0, 0, 3),             /* multicast, reserved and broadcast */
    {{0x20, 0x01}, 23},             /* protocol assignments, Teredo among them */
    {{0x20, 0x01, 0x0D, 0xB8}, 32}, /* documentation */
    {{0x20, 0x02}, 16},             /* 6to4, which can wrap any IPv4 address */
    {{0x3F, 0xFF}, 20},             /* documentation */
};

static bool bit_of(const struct network *network, unsigned index)
{
    return (network->bytes[index / 8] >> (7 - index % 8) & 1) != 0;
}

static bool contains(const struct network *network, const struct network *address)
{
    for (unsigned i = 0; i < network->prefix_bits; i++)
        if (bit_of(network, i) != bit_of(address, i))
            return false;
    return true;
}

static bool any_contains(const struct network *networks, size_t count,
                         const struct network *address)
{
    for (size_t i = 0; i < count; i++)
        if (contains(&networks[i], address))
            return true;
    return false;
}

/* Sets the prefix to where the text's own bits begin. */
static bool read_address(const char *text, struct network *address)
{
    *address = ipv4;
    if (inet_pton(AF_INET, text, address->bytes + MAPPED_BITS / 8) == 1)
        return true;
    address->prefix_bits = 0;
    return inet_pton(AF_INET6, text, address->bytes) == 1;
}

bool network_parse(const char *text, struct network *network)
{
    char address[INET6_ADDRSTRLEN];
    size_t length = strcspn(text, "/");

    if (length >= sizeof address)
        return false;
    TEXT_FORMAT(address, "%.*s", (int)length, text);
    if (!read_address(address, network))
        return false;

    int64_t bits = ADDRESS_BITS - network->prefix_bits;
    if (text[length] == '/' && !text_to_integer(text + length + 1, 0, bits, &bits))
        return false;
    network->prefix_bits += (unsigned)bits;
    for (unsigned i = network->prefix_bits; i < ADDRESS_BITS; i++)
        if (bit_of(network, i))
            return false;
    return true;
}

bool address_passes(const struct address_guard *guard, const char *text)
{
    struct network address;

    if (!read_address(text, &address))
        return false;
    if (contains(&translated, &address))
        memcpy(address.bytes, ipv4.bytes, MAPPED_BITS / 8);
    if (any_contains(guard->allowed, guard->allowed_count, &address))
        return true;
    return (contains(&ipv4, &address) || contains(&ipv6_global, &address)) &&
           !any_contains(special, COUNT_OF(special), &address);
}
