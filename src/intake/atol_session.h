/*
 * ATOL Online's session tokens. Nothing is kept about them: a token names its account and its
 * expiry, and is signed together with the password that obtained it. So it outlives a restart,
 * works on every node of the store, and dies when that password leaves the configuration.
 *
 * The signature is 256 bits that no password predicts, so checking a token needs no throttle.
 */
#pragma once

#include "api/gate.h"
#include "store/store.h"

enum { ATOL_SESSION_S = 24 * 60 * 60 };

/* It needs no escaping in a URL. */
struct atol_session_token {
    char text[160];
};

/* Times are Unix time. */
struct atol_session_token atol_session_open(struct store *store, const struct account *account,
                                            struct digest password, int64_t now_s);

struct atol_session {
    const struct caller *caller; /* NULL unless the token is good now */
    bool has_expired;
};

struct atol_session atol_session_check(struct store *store, const struct gate *gate,
                                       const char *token, int64_t now_s);
