/* Digests, random bytes and Base64, from OpenSSL. */
#pragma once

#include "base/buffer.h"

struct digest {
    uint8_t bytes[32];
};

struct digest crypto_sha256(struct bytes message);

/* HMAC-SHA256 under one key. Not for use from two threads at once. */
struct signer *signer_new(struct bytes key);
void signer_free(struct signer *signer);
struct digest signer_sign(struct signer *signer, struct bytes message);

/* Takes the same time wherever they differ. */
bool crypto_equal(const void *a, const void *b, size_t size);

void crypto_random(void *bytes, size_t size);

/* Both append to `out`. */
void crypto_to_base64(struct buffer *out, struct bytes bytes);
MUST_USE bool crypto_from_base64(struct buffer *out, const char *text);
