/*
 * An operator's session in a browser: a cookie that stands in for the token.
 *
 * The cookie is an id, an expiry and a signature of both with the token's digest. So it is good on
 * every node, and ends when the token leaves the configuration. Only sign-outs are remembered.
 */
#pragma once

#include "api/gate.h"
#include "base/calendar.h"
#include "net/http_server.h"

enum { SESSION_MS = 12 * HOUR_MS };

/* A request that may change something must repeat the session's `proof` in this header. */
#define SESSION_PROOF_HEADER "Kvit-Proof"

struct session {
    const struct caller *caller;
    struct uuid id;
    int64_t expires_ms;
    char proof[2 * sizeof(struct digest) + 1];
};

/* `key` must be the same on every node, and secret. */
struct sessions *sessions_new(struct digest key);
void sessions_free(struct sessions *sessions);

/* From now on this node refuses that session. */
void sessions_revoke(struct sessions *sessions, struct uuid id);

/* Sets the cookie on the answer to `request`. `token` is the digest of one of the caller's. */
struct session session_open(struct sessions *sessions, struct http_request *request,
                            const struct caller *caller, struct digest token, int64_t wall_ms);

/* Has the browser forget the cookie. */
void session_drop_cookie(struct sessions *sessions, struct http_request *request);

/* False if the request has no cookie, or one that is forged, expired or revoked. */
MUST_USE bool session_find(struct sessions *sessions, const struct gate *gate,
                           const struct http_request *request, int64_t wall_ms,
                           struct session *session);

/* Another site can make a browser send the cookie, but cannot learn the proof. */
bool session_is_proved(const struct session *session, const struct http_request *request);
