/* The configuration file, read and checked whole. Everything in it lives until config_free. */
#pragma once

#include "api/directory.h"
#include "base/log.h"
#include "delivery/subscription.h"
#include "gateway/fleet.h"
#include "intake/source.h"
#include "net/http_server.h"

#define CONFIG_PATH_DEFAULT "kvit.conf"
#define CONFIG_LISTEN_DEFAULT "127.0.0.1:8054"

enum { CONFIG_SLOTS_MAX = 20000 };

struct config {
    struct arena arena;
    const char *listen;
    const char *tls_certificate, *tls_key; /* both or neither */
    const char *store;                     /* may hold a password */
    int64_t lease_ms;
    bool has_synchronous_replication;
    const char *node;
    struct log_settings log;
    struct http_limits limits;
    struct directory directory;
    struct fleet fleet;
    const struct subscription *subscriptions;
    size_t subscription_count;
    const struct source_settings *sources;
    size_t source_count;

    /* For the commands that are clients of the API. NULL if there is none. */
    const char *operator_token;
    const char **account_tokens; /* the first of each of directory.accounts */
};

/* NULL on failure. Relative paths in the file count from the file's own folder. */
struct config *config_load(const char *path, struct error *error);
void config_free(struct config *config);

/* Whether a pool, a device or any other section may be called so. */
bool config_is_name(const char *text);

struct token_text {
    char text[49];
};

/* 192 random bits, in hexadecimal. */
struct token_text config_new_token(void);
