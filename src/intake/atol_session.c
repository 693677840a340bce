#include "intake/atol_session.h"

#include <inttypes.h>

/* A token is its signature in hexadecimal, and then its claim: EXPIRY-ACCOUNT. */
enum { SIGNATURE_LENGTH = 2 * sizeof(struct digest) };

static struct digest sign(struct store *store, struct digest password, const char *claim)
{
    struct {
        struct digest password;
        struct atol_session_token claim;
    } subject = {password};

    TEXT_COPY(subject.claim.text, claim);
    return store_secret(store, "atol-online session",
                        bytes_of(&subject, sizeof password + strlen(subject.claim.text)));
}

struct atol_session_token atol_session_open(struct store *store, const struct account *account,
                                            struct digest password, int64_t now_s)
{
    struct atol_session_token token;
    char claim[sizeof token.text - SIGNATURE_LENGTH];

    TEXT_FORMAT(claim, "%" PRId64 "-%s", now_s + ATOL_SESSION_S, account->name);
    struct digest signature = sign(store, password, claim);
    hex_format(token.text, bytes_of(signature.bytes, sizeof signature.bytes));
    text_copy(token.text + SIGNATURE_LENGTH, sizeof claim, claim);
    return token;
}

static bool is_signed_for(struct store *store, const struct account *account, const char *claim,
                          struct digest signature)
{
    for (size_t i = 0; i < account->token_count; i++) {
        struct digest expected = sign(store, account->tokens[i], claim);

        if (crypto_equal(&expected, &signature, sizeof signature))
            return true;
    }
    return false;
}

struct atol_session atol_session_check(struct store *store, const struct gate *gate,
                                       const char *token, int64_t now_s)
{
    struct digest signature;
    struct atol_session_token parts;
    int64_t expiry_s;

    if (!hex_parse(token, signature.bytes, sizeof signature.bytes))
        return (struct atol_session){0};

    const char *claim = token + SIGNATURE_LENGTH;
    TEXT_COPY(parts.text, claim);
    char *name = parts.text, *expiry = strsep(&name, "-");
    const struct caller *caller = name == NULL ? NULL : gate_shop(gate, name);
    if (caller == NULL || !text_to_integer(expiry, 0, INT64_MAX, &expiry_s) ||
        !is_signed_for(store, caller->account, claim, signature))
        return (struct atol_session){0};
    if (now_s >= expiry_s)
        return (struct atol_session){.has_expired = true};
    return (struct atol_session){caller};
}
