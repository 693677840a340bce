/* Standard Webhooks 1.0: one event in a request, or a CloudEvents batch. */
#include <stdlib.h>

#include "base/calendar.h"
#include "base/crypto.h"
#include "base/decimal.h"
#include "base/memory.h"
#include "delivery/poster.h"
#include "wire/event.h"

struct webhook {
    struct sink sink;
    struct loop *loop;
    const struct subscription *subscription;
    const char *query; /* of the URL, from its question mark; may be empty */
    struct poster *poster;
    struct signer *signers[WEBHOOK_KEYS_MAX];
    struct buffer signed_text, signatures;
};

static void pack(struct sink *sink, const struct event_record *event, struct uuid id,
                 struct buffer *body, struct buffer *key)
{
    (void)sink;
    (void)key;
    event_write(body, event, id);
}

/* A receiver drops a repeat by this, so the same events must give the same id. */
static struct uuid id_of(const struct shipment *shipment)
{
    struct buffer ids = {0};

    if (shipment->count == 1)
        return shipment->messages[0]->id;
    for (size_t i = 0; i < shipment->count; i++)
        buffer_add(&ids, &shipment->messages[i]->id, sizeof(struct uuid));

    struct uuid id = uuid_from_random(crypto_sha256(buffer_bytes(&ids)).bytes);
    buffer_clear(&ids);
    return id;
}

static void add_body(struct buffer *out, const struct shipment *shipment, bool is_batch)
{
    for (size_t i = 0; i < shipment->count; i++) {
        if (is_batch)
            buffer_add_byte(out, i == 0 ? '[' : ',');
        buffer_add(out, shipment->messages[i]->body.data, shipment->messages[i]->body.size);
    }
    if (is_batch)
        buffer_add_byte(out, ']');
}

static const char *sign(struct webhook *webhook)
{
    struct buffer *out = &webhook->signatures;

    out->size = 0;
    for (size_t i = 0; i < WEBHOOK_KEYS_MAX && webhook->signers[i] != NULL; i++) {
        struct digest digest =
            signer_sign(webhook->signers[i], buffer_bytes(&webhook->signed_text));

        buffer_add_text(out, i == 0 ? "v1," : " v1,");
        crypto_to_base64(out, bytes_of(digest.bytes, sizeof digest.bytes));
    }
    return buffer_text(out);
}

static void send_shipment(struct sink *sink, struct shipment *shipment)
{
    struct webhook *webhook = CONTAINER_OF(sink, struct webhook, sink);
    const struct relay_policy *policy = &webhook->subscription->policy;
    struct uuid_text id = uuid_format(id_of(shipment));
    struct decimal_text timestamp = decimal_format(loop_wall_ms(webhook->loop) / SECOND_MS, 0);
    struct buffer *text = &webhook->signed_text;
    bool is_batch = policy->batch > 1;

    text->size = 0;
    buffer_format(text, "%s.%s.", id.text, timestamp.text);
    size_t body_at = text->size;
    add_body(text, shipment, is_batch);

    const struct http_header headers[] = {{"User-Agent", "kvit/" KVIT_VERSION},
                                          {"webhook-id", id.text},
                                          {"webhook-timestamp", timestamp.text},
                                          {"webhook-signature", sign(webhook)},
                                          {0}};
    poster_post(webhook->poster,
                &(struct http_call){"POST", webhook->query,
                                    bytes_of(text->data + body_at, text->size - body_at),
                                    policy->timeout_ms,
                                    is_batch ? EVENT_BATCH_MEDIA_TYPE : EVENT_MEDIA_TYPE, headers},
                shipment);
}

static void on_posted(void *context, struct shipment *shipment, const struct landing *landing)
{
    (void)context;
    shipment->land(shipment, landing);
}

static void free_sink(struct sink *sink)
{
    struct webhook *webhook = CONTAINER_OF(sink, struct webhook, sink);

    poster_free(webhook->poster);
    for (size_t i = 0; i < WEBHOOK_KEYS_MAX; i++)
        signer_free(webhook->signers[i]);
    buffer_clear(&webhook->signed_text);
    buffer_clear(&webhook->signatures);
    free(webhook);
}

/* The client takes the URL without its query. */
static struct http_client_options options_of(struct arena *arena,
                                             const struct subscription *subscription)
{
    const char *url = subscription->url;

    return (struct http_client_options){arena_format(arena, "%.*s", (int)strcspn(url, "?"), url),
                                        .ca_file = subscription->ca_file};
}

struct sink *webhook_sink_new(struct loop *loop, const struct subscription *subscription)
{
    struct webhook *webhook = memory_new(1, sizeof *webhook);
    struct arena arena = {0};
    struct http_client_options options = options_of(&arena, subscription);

    *webhook = (struct webhook){{pack, send_shipment, free_sink},
                                loop,
                                subscription,
                                subscription->url + strlen(options.url),
                                poster_new(loop, &options, on_posted, NULL)};
    for (size_t i = 0; i < WEBHOOK_KEYS_MAX && subscription->keys[i].size > 0; i++)
        webhook->signers[i] = signer_new(subscription->keys[i]);
    arena_clear(&arena);
    return &webhook->sink;
}

bool webhook_sink_check(struct loop *loop, const struct subscription *subscription,
                        struct error *error)
{
    struct arena arena = {0};
    struct http_client_options options = options_of(&arena, subscription);
    struct http_client *client = http_client_new(loop, &options, error);
    bool is_fit = client != NULL;

    http_client_free(client);
    arena_clear(&arena);
    return is_fit;
}
