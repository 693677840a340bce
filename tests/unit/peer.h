/*
 * The other end of a connection, as raw bytes on loopback, for tests that read like a conversation.
 * Whatever waits here runs the loop meanwhile, and fails the test if it waits for too long.
 */
#pragma once

#include <openssl/types.h>

#include "base/text.h"
#include "net/loop.h"
#include "unit.h"

enum { PEER_PATIENCE_MS = 30000 };

void peer_run_for(struct loop *loop, int64_t delay_ms);

#define PEER_WAIT(loop, condition)                                                                 \
    for (int64_t give_up_ms = loop_now_ms(loop) + PEER_PATIENCE_MS; !(condition);                  \
         peer_run_for(loop, 0))                                                                    \
    assert_true(loop_now_ms(loop) < give_up_ms)

struct peer {
    struct loop *loop;
    int socket;
    bool ended;
    SSL *tls;
    struct buffer in; /* read, and not yet expected */
    struct buffer taken;
};

/* A socket bound to an IPv4 loopback address. A port of 0 is replaced by a free one. */
int peer_bind(int type, const char *address, int *port);
bool peer_is_readable(int socket);

/* While not allowed, the process cannot have more descriptors open than it has now. */
void peer_allow_descriptors(bool allowed);

struct peer peer_accept(struct loop *loop, int listener);
struct peer peer_connect(struct loop *loop, int port);
void peer_close(struct peer *peer);

/* Closes with RST in place of FIN. */
void peer_reset(struct peer *peer);

void peer_send(struct peer *peer, const char *text);
void peer_send_filler(struct peer *peer, char byte, size_t count);

/* Reads what has come, and says whether `text` is in it. */
bool peer_has(struct peer *peer, const char *text);

/* Both return what came since the last call, which is valid until the next. */
const char *peer_expect(struct peer *peer, const char *text);
const char *peer_expect_end(struct peer *peer);

#define assert_contains(text, part) peer_assert_contains(text, part, __FILE__, __LINE__)
void peer_assert_contains(const char *text, const char *part, const char *file, int line);

/* A temporary file with a key and a self-signed certificate for, say, "DNS:a.test,IP:127.0.0.1". */
struct certificate {
    char file[32];
};

struct certificate peer_certificate(const char *names);

/* Both return whether the handshake succeeded. The client offers only that version of TLS. */
bool peer_accept_tls(struct peer *peer, const struct certificate *certificate);
bool peer_connect_tls(struct peer *peer, int version);
