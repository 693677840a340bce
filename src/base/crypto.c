#include "base/crypto.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include "base/memory.h"

struct signer {
    EVP_MAC_CTX *context;
};

/* Naming the algorithm in each call would have OpenSSL look it up each time. */
static EVP_MD *sha256;

static void fetch_sha256(void)
{
    sha256 = EVP_MD_fetch(NULL, "SHA256", NULL);
}

struct digest crypto_sha256(struct bytes message)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct digest digest;

    pthread_once(&once, fetch_sha256);
    CHECK(EVP_Digest(message.data, message.size, digest.bytes, NULL, sha256, NULL) == 1);
    return digest;
}

struct signer *signer_new(struct bytes key)
{
    struct signer *signer = memory_new(1, sizeof *signer);
    EVP_MAC *hmac = EVP_MAC_fetch(NULL, "HMAC", NULL);
    char name[] = "SHA256";
    OSSL_PARAM parameters[] = {OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, name, 0),
                               OSSL_PARAM_construct_end()};

    CHECK(hmac != NULL);
    signer->context = EVP_MAC_CTX_new(hmac);
    EVP_MAC_free(hmac);
    CHECK(signer->context != NULL);
    CHECK(EVP_MAC_init(signer->context, key.data, key.size, parameters) == 1);
    return signer;
}

void signer_free(struct signer *signer)
{
    if (signer == NULL)
        return;
    EVP_MAC_CTX_free(signer->context);
    free(signer);
}

struct digest signer_sign(struct signer *signer, struct bytes message)
{
    struct digest digest;
    size_t size;

    /* With no key given, HMAC starts again under the one it has. */
    CHECK(EVP_MAC_init(signer->context, NULL, 0, NULL) == 1);
    CHECK(EVP_MAC_update(signer->context, message.data, message.size) == 1);
    CHECK(EVP_MAC_final(signer->context, digest.bytes, &size, sizeof digest.bytes) == 1);
    return digest;
}

bool crypto_equal(const void *a, const void *b, size_t size)
{
    return CRYPTO_memcmp(a, b, size) == 0;
}

void crypto_random(void *bytes, size_t size)
{
    CHECK(size <= INT_MAX && RAND_bytes(bytes, (int)size) == 1);
}

void crypto_to_base64(struct buffer *out, struct bytes bytes)
{
    CHECK(bytes.size <= INT_MAX / 2);
    uint8_t *room = buffer_reserve(out, (bytes.size + 2) / 3 * 4 + 1);
    out->size += (size_t)EVP_EncodeBlock(room, bytes.data, (int)bytes.size);
}

bool crypto_from_base64(struct buffer *out, const char *text)
{
    size_t length = strlen(text);
    size_t digits = strcspn(text, "= \t\r\n-");
    size_t padding = strspn(text + digits, "=");

    /* The library skips white space, reads "=" anywhere as zero, and counts padding as data. */
    if (length > INT_MAX || digits + padding != length || padding > 2)
        return false;
    int size = EVP_DecodeBlock(buffer_reserve(out, length), (const uint8_t *)text, (int)length);
    if (size < 0)
        return false;
    out->size += (size_t)size - padding;
    return true;
}
