#include "api/throttle.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "base/log.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/uuid.h"

enum { NETWORK_BYTES = 8, TOKEN_BYTES = 16 }; /* of an IPv6 address, and of a token's digest */

/* A peer, alone or with a token, in hexadecimal. */
struct key {
    char text[2 * (NETWORK_BYTES + TOKEN_BYTES) + 1];
};

struct trace {
    struct key key;
    int64_t paid_until_ms; /* when its failures so far will all have been forgiven */
    TAILQ_ENTRY(trace) by_use;
};

struct traces {
    struct map by_key;
    TAILQ_HEAD(, trace) by_use; /* the stalest first */
    size_t count;
};

/* They are kept apart, so that no number of wrong tokens makes a right one forgotten. */
struct throttle {
    struct traces peers, right, wrong;
};

static struct trace *recall(struct traces *traces, const struct key *key)
{
    struct trace *trace = map_get(&traces->by_key, key->text);

    if (trace != NULL) {
        TAILQ_REMOVE(&traces->by_use, trace, by_use);
        TAILQ_INSERT_TAIL(&traces->by_use, trace, by_use);
    }
    return trace;
}

static struct trace *remember(struct traces *traces, const struct key *key)
{
    struct trace *trace = TAILQ_FIRST(&traces->by_use);

    if (traces->count < THROTTLE_MEMORY_MAX) {
        trace = memory_new(1, sizeof *trace);
        traces->count++;
    } else {
        TAILQ_REMOVE(&traces->by_use, trace, by_use);
        map_remove(&traces->by_key, trace->key.text);
    }
    *trace = (struct trace){.key = *key};
    map_put(&traces->by_key, trace->key.text, trace);
    TAILQ_INSERT_TAIL(&traces->by_use, trace, by_use);
    return trace;
}

/* How long until it may fail once more. NULL has never failed. */
static int64_t wait_ms(const struct trace *trace, int64_t now_ms)
{
    if (trace == NULL)
        return 0;
    return greater(trace->paid_until_ms - now_ms - (THROTTLE_BURST - 1) * THROTTLE_REFILL_MS, 0);
}

static void charge(struct trace *trace, int64_t now_ms)
{
    trace->paid_until_ms = greater(trace->paid_until_ms, now_ms) + THROTTLE_REFILL_MS;
}

static struct key key_of_peer(const char *address)
{
    struct key key;
    struct in6_addr parsed = {0};
    struct bytes network = bytes_of(parsed.s6_addr, sizeof(struct in_addr));

    if (inet_pton(AF_INET, address, &parsed) != 1) {
        char bare[INET6_ADDRSTRLEN];

        /* A link-local address ends with its interface. Whatever cannot be read is one peer. */
        TEXT_COPY(bare, address);
        bare[strcspn(bare, "%")] = '\0';
        if (inet_pton(AF_INET6, bare, &parsed) == 1 && IN6_IS_ADDR_V4MAPPED(&parsed))
            network.data += sizeof parsed - network.size;
        else
            network.size = NETWORK_BYTES;
    }
    hex_format(key.text, network);
    return key;
}

int64_t throttle_attempt_ms(struct throttle *throttle, const char *address, struct digest token,
                            bool is_right, int64_t now_ms)
{
    struct key peer_key = key_of_peer(address), key = peer_key;

    hex_format(key.text + strlen(key.text), bytes_of(token.bytes, TOKEN_BYTES));
    if (recall(&throttle->right, &key) != NULL && is_right)
        return 0;

    struct trace *peer = recall(&throttle->peers, &peer_key);
    struct trace *repeats = recall(&throttle->wrong, &key);
    if (repeats == NULL && wait_ms(peer, now_ms) > 0)
        return wait_ms(peer, now_ms);
    if (is_right) {
        remember(&throttle->right, &key);
        return 0;
    }
    if (wait_ms(repeats, now_ms) > 0)
        return wait_ms(repeats, now_ms);

    if (repeats == NULL) {
        repeats = remember(&throttle->wrong, &key);
        peer = peer != NULL ? peer : remember(&throttle->peers, &peer_key);
        charge(peer, now_ms);
        if (wait_ms(peer, now_ms) > 0)
            log_warning("too many wrong tokens from %s: new ones from there must wait", address);
    }
    charge(repeats, now_ms);
    return 0;
}

struct throttle *throttle_new(void)
{
    struct throttle *throttle = memory_new(1, sizeof *throttle);

    TAILQ_INIT(&throttle->peers.by_use);
    TAILQ_INIT(&throttle->right.by_use);
    TAILQ_INIT(&throttle->wrong.by_use);
    return throttle;
}

void throttle_free(struct throttle *throttle)
{
    if (throttle == NULL)
        return;
    map_clear(&throttle->peers.by_key, free);
    map_clear(&throttle->right.by_key, free);
    map_clear(&throttle->wrong.by_key, free);
    free(throttle);
}
