/*
 * kvit-sink HOST:PORT: a receiver of webhooks and callbacks that costs little. It takes every POST,
 * and answers a GET with the tally of the external ids that it has had, as audit.py defines it. It
 * runs until it is killed.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/crypto.h"
#include "net/http_server.h"

struct tally {
    uint64_t count, checksum;
};

static void add_ids(struct tally *tally, struct bytes body)
{
    static const char key[] = "\"external_id\":\"";
    const uint8_t *end = body.data + body.size;

    for (const uint8_t *at = body.data; (at = memmem(at, (size_t)(end - at), key, strlen(key)));) {
        const uint8_t *id = at + strlen(key);
        uint32_t hash;

        at = memchr(id, '"', (size_t)(end - id));
        if (at == NULL)
            return;
        memcpy(&hash, crypto_sha256(bytes_of(id, (size_t)(at - id))).bytes, sizeof hash);
        tally->count++;
        tally->checksum += hash;
    }
}

static void handle(void *context, struct http_request *request)
{
    struct tally *tally = context;
    char answer[48] = "{}";

    if (text_equal(http_method(request), "POST"))
        add_ids(tally, http_body(request));
    else
        TEXT_FORMAT(answer, "[%" PRIu64 ",%" PRIu64 "]", tally->count, tally->checksum);
    http_reply(request, 200, "application/json", bytes_of_text(answer));
}

int main(int count, char **words)
{
    if (count != 2) {
        (void)fputs("usage: kvit-sink HOST:PORT\n", stderr);
        return 2;
    }

    struct tally tally = {0};
    const struct http_server_options options = {
        .listen = words[1],
        .limits = {8 << 20, 16 << 10, 1000, 30000, 600000},
        .handle = handle,
        .context = &tally,
    };
    struct loop *loop = loop_new();
    struct error error;

    if (http_server_new(loop, &options, &error) == NULL) {
        (void)fprintf(stderr, "kvit-sink: %s\n", error.text);
        return 1;
    }
    loop_run(loop);
    return 0;
}
