/*
 * The commands' way to a running server: finds its address and a token, and makes one call at a
 * time. A flag wins over --config, that over KVIT_URL and KVIT_TOKEN, and those over ./kvit.conf.
 * Each failure is printed here.
 */
#pragma once

#include "base/json_read.h"
#include "cli/usage.h"

struct client_options {
    const char *config, *url, *token, *account, *ca_file, *json;
};

/* The flags that every client takes, pointing into `options`. */
struct client_flags {
    struct flag table[7];
};

struct client_flags client_flags(struct client_options *options);

/* Which token to take from a configuration. */
enum client_role { ROLE_ANYONE, ROLE_OPERATOR, ROLE_SHOP };

/* `pool`, which may be NULL, chooses among accounts. NULL on failure. */
struct client *client_new(const struct client_options *options, enum client_role role,
                          const char *pool);
void client_free(struct client *client);

/* The longest body that the server takes, as far as is known. */
size_t client_body_bytes(const struct client *client);

int64_t client_now_ms(const struct client *client);

/* The caller frees `json`, which is NULL if the body was not JSON. */
struct client_answer {
    int status;
    struct json *json;
};

/* POSTs `body`, allowing the server `wait_s` beyond the usual. False if no answer came. */
MUST_USE bool client_post(struct client *client, const char *target, struct bytes body,
                          int64_t wait_s, struct client_answer *answer);

/* A call without a body. If `content` is not NULL, a 200's body is appended to it, unparsed. */
MUST_USE bool client_ask(struct client *client, const char *method, const char *target,
                         struct buffer *content, struct client_answer *answer);

/* The caller frees the result. NULL unless the answer is 200 and has an array under that key. */
struct json *client_get(struct client *client, const char *target, const char *array_key);

/*
 * A call that must get 200 and an object, which the caller frees. Otherwise NULL, and what came
 * instead has been printed.
 */
struct json *client_demand(struct client *client, const char *method, const char *target,
                           struct bytes body);

/* Prints an answer that is not the one hoped for. */
void client_complain(const struct client *client, const struct client_answer *answer);

/* Adds to the query of a target, or begins one. Nothing if `value` is NULL. */
void client_add_parameter(struct buffer *target, const char *key, const char *value);

/* Appends the URL at which a server that listens on `listen` is reached from its own machine. */
void client_add_url(struct buffer *out, const char *listen, bool has_tls);
