#include "cli/config_account.h"

enum { TOKEN_LENGTH_MIN = 16 };

static void check_token(struct map *owners, const struct setting *setting, const char *token)
{
    size_t length = strlen(token);

    if (length < TOKEN_LENGTH_MIN || length > SECRET_LENGTH_MAX)
        setting_fail(setting,
                     "a token has %d to %d characters; make one with `openssl rand -hex 24`",
                     TOKEN_LENGTH_MIN, SECRET_LENGTH_MAX);
    if (strspn(token, ALPHANUMERICS "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~") != length)
        setting_fail(setting, "a token is ASCII letters, digits and punctuation, without spaces");
    if (token[0] == '$')
        setting_fail(setting, "a token cannot start with $; write a variable as \"${NAME}\"");

    const struct section *owner = map_add(owners, token, setting->section);
    if (owner != NULL)
        setting_fail(setting, "%s \"%s\" has this token already; use each token once",
                     owner->kind->name, owner->name);
}

/* Returns the first of them. */
static const char *read_tokens(struct map *owners, const struct section *section,
                               struct account *account)
{
    const struct setting *file = section_get(section, "token_file");
    const struct setting *lists[] = {section_get(section, "token"), section_list(section, "tokens"),
                                     file};
    struct buffer digests = {0};
    const char *first = NULL;

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const struct setting *entry = lists[i]; entry != NULL; entry = entry->next) {
            const char *token = entry == file ? setting_secret(file) : entry->text;

            if (token == NULL)
                continue;
            check_token(owners, entry, token);

            struct digest digest = crypto_sha256(bytes_of_text(token));
            buffer_add(&digests, &digest, sizeof digest);
            if (account->token_count++ == 0)
                first = token;
        }
    }
    account->tokens = config_file_keep(section->file, &digests);
    if (first == NULL)
        section_fail(section, "add token, tokens or token_file");
    return first;
}

static void read_grants(const struct map *known, const struct section *section,
                        struct account *account)
{
    struct buffer pools = {0};
    struct map seen = {0};

    for (const struct setting *entry = section_list(section, "pools"); entry != NULL;
         entry = entry->next) {
        const struct pool *pool = map_get(known, entry->text);

        if (pool == NULL)
            setting_fail(entry, "there is no pool \"%s\"; add its section or correct the name",
                         entry->text);
        else if (map_add(&seen, pool->name, pool) != NULL)
            setting_fail(entry, "\"%s\" is listed twice", pool->name);
        buffer_add(&pools, &pool, sizeof(const struct pool *));
        account->pool_count++;
    }
    map_clear(&seen, NULL);
    account->pools = config_file_keep(section->file, &pools);
    if (account->pool_count == 0)
        section_fail(section, "add pools = {\"NAME\"}, the pools that it may send receipts to");
    account->rate_per_s = section_number(section, "rate_per_s", 1, 1000000000, 100000);
    account->backlog_max = section_number(section, "backlog_max", 1, 1000000000000, 10000000);
}

const char *config_read_account(const struct section *section, const struct map *pools,
                                struct map *owners, struct account *account)
{
    const char *token = read_tokens(owners, section, account);

    account->name = section->name;
    if (account->is_operator)
        account->is_read_only = section_either(section, "role", "full", "read_only");
    else
        read_grants(pools, section, account);
    return token;
}

const struct account *config_find_account(const struct section *section,
                                          const struct account *accounts, size_t count)
{
    const struct setting *name = section_get(section, "account");

    if (name == NULL)
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (!accounts[i].is_operator && text_equal(accounts[i].name, name->text))
            return &accounts[i];
    setting_fail(name, "there is no such account; add its section or correct the name");
    return NULL;
}
