/* The `account` and `operator` sections. */
#pragma once

#include "api/directory.h"
#include "base/map.h"
#include "cli/config_file.h"

#define TOKEN_KEYS "token", "tokens", "token_file"
#define ACCOUNT_KEYS TOKEN_KEYS, "pools", "rate_per_s", "backlog_max"
#define OPERATOR_KEYS TOKEN_KEYS, "role"

/*
 * Fills in an account that has only `is_operator` set, and returns its first token. `pools` has
 * each struct pool by its name, and `owners` gathers the section of each token.
 */
const char *config_read_account(const struct section *section, const struct map *pools,
                                struct map *owners, struct account *account);

/* The shop's account that another section names as its `account`. NULL if none, or on a fault. */
const struct account *config_find_account(const struct section *section,
                                          const struct account *accounts, size_t count);
