#include "cli/config_digest.h"

#include <inttypes.h>

/* Enough to tell two settings apart, and too little to test a guess at a token against. */
enum { DIGEST_BYTES = 3 };

static void add_text(struct buffer *content, const char *text)
{
    buffer_format(content, "%s\n", text != NULL ? text : "");
}

/* Empties `content`. */
static void add_part(struct buffer *out, const char *kind, const char *name, struct buffer *content)
{
    char digest[2 * DIGEST_BYTES + 1];

    hex_format(digest, bytes_of(crypto_sha256(buffer_bytes(content)).bytes, DIGEST_BYTES));
    buffer_format(out, "\n%s%s=%s", kind, name, digest);
    content->size = 0;
}

/* Not its slots, since each site has its own. */
static void describe_pool(struct buffer *content, const struct pool *pool)
{
    const struct seller *seller = &pool->seller;
    const char *texts[] = {seller->inn, seller->sno, seller->email, seller->payment_address,
                           seller->cashier};

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        add_text(content, texts[i]);
    buffer_format(content, "%" PRId64 " %" PRId64 " %d", pool->hold_ms, pool->after_ms,
                  pool->atol_repeat_ok);
}

static void describe_account(struct buffer *content, const struct account *account)
{
    buffer_add(content, account->tokens, account->token_count * sizeof *account->tokens);
    for (size_t i = 0; i < account->pool_count && !account->is_operator; i++)
        add_text(content, account->pools[i]->name);
}

void config_digest_write(struct buffer *out, const struct config *config)
{
    const struct directory *directory = &config->directory;
    struct buffer content = {0};

    for (size_t i = 0; i < directory->pool_count; i++) {
        describe_pool(&content, &directory->pools[i]);
        add_part(out, "pool ", directory->pools[i].name, &content);
    }
    for (size_t i = 0; i < directory->account_count; i++) {
        const struct account *account = &directory->accounts[i];

        describe_account(&content, account);
        add_part(out, account->is_operator ? "operator " : "account ", account->name, &content);
    }
    buffer_add(&content, &config->fleet.policy, sizeof config->fleet.policy);
    add_part(out, "a timer or limit of the slots, reviews or retention", "", &content);
    buffer_format(&content, "%" PRId64 " %d", config->lease_ms,
                  config->has_synchronous_replication);
    add_part(out, "lease_ms or synchronous_replication", "", &content);
    buffer_clear(&content);
}
