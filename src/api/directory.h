/* Who may call, and which pools they may use: plain data, owned by the configuration. */
#pragma once

#include "base/crypto.h"
#include "wire/command.h"

struct pool {
    const char *name;
    struct seller seller;
    const char **slots; /* their names, sorted by text_order */
    size_t slot_count;
    int64_t hold_ms;     /* how long a new receipt is kept back, so that a cancel can still win */
    int64_t after_ms;    /* how long a receipt waits for a predecessor to come, before a review */
    bool atol_repeat_ok; /* ATOL Online answers an identical repeat with a plain 200 */
};

/* A shop, or an operator. An operator reads every pool, and sends receipts to none. */
struct account {
    const char *name;
    bool is_operator;
    bool is_read_only;           /* an operator who may look, and change nothing */
    const struct digest *tokens; /* the SHA-256 of each */
    size_t token_count;
    const struct pool **pools;
    size_t pool_count;
    int64_t rate_per_s;  /* receipts a second, past which they get 429 */
    int64_t backlog_max; /* unfinished receipts in all its pools, likewise */
};

struct directory {
    const struct pool *pools;
    size_t pool_count;
    const struct account *accounts;
    size_t account_count;
};
