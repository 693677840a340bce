/* Telling who calls, from a token. Every token is judged here, so that guessing is throttled. */
#pragma once

#include "api/directory.h"
#include "base/map.h"

/* An account, ready for look-ups. */
struct caller {
    const struct account *account;
    struct map pools;
    const char *const *pool_names;
    size_t pool_count;
};

struct gate *gate_new(void);
void gate_free(struct gate *gate);

/* Borrows the directory. Callers and pools from the one before are no longer valid. */
void gate_configure(struct gate *gate, const struct directory *directory);

struct credentials {
    const char *address; /* the peer's */
    const char *token;
    const char *login; /* if it is not NULL, the token must be that shop's */
};

struct clearance {
    const struct caller *caller; /* NULL if the credentials are wrong, or must wait */
    int64_t retry_after_s;       /* above 0 if they must wait */
    struct digest token;
};

/* `now_ms` is on the monotonic clock. */
struct clearance gate_check(struct gate *gate, struct credentials credentials, int64_t now_ms);

/* NULL if no shop has this name. It proves nothing about who asks. */
const struct caller *gate_shop(const struct gate *gate, const char *name);

/* Shops and operators alike, in the order of the configuration. Returns their count. */
size_t gate_callers(const struct gate *gate, const struct caller **callers);

bool gate_has_operator(const struct gate *gate, const char *name);

/* NULL alike for a pool that does not exist and for one that is somebody else's. */
const struct pool *caller_pool(const struct caller *caller, const char *name);
