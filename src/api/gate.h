/* Telling who calls, from a token. */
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

/* NULL if the token is nobody's. */
const struct caller *gate_find(const struct gate *gate, const char *token);

/* NULL alike for a pool that does not exist and for one that is somebody else's. */
const struct pool *caller_pool(const struct caller *caller, const char *name);
