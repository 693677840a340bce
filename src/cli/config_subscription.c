#include "cli/config_subscription.h"

#include <stdlib.h>

#include "base/calendar.h"
#include "cli/config_account.h"
#include "net/url.h"

#define SECRET_PREFIX "whsec_"

enum { KEY_BYTES_MIN = 16, BATCH_MAX = 1000, IN_FLIGHT_MAX = 8192 };

static const struct relay_policy usual_policy = {.batch = 1,
                                                 .concurrency = 8,
                                                 .timeout_ms = 15L * SECOND_MS,
                                                 .attempts_max = 30,
                                                 .retry_ms = SECOND_MS,
                                                 .retry_max_ms = HOUR_MS,
                                                 .outage_ms = MINUTE_MS};

static bool is_broker(enum sink_kind kind)
{
    return kind == SINK_AMQP || kind == SINK_KAFKA;
}

/* A key that is ignored would let someone believe in a filter or a signature that is not there. */
static void refuse_other_keys(const struct section *section, enum sink_kind kind)
{
#define EVERY_KIND " type ca_file timeout_ms concurrency attempts_max retry_ms retry_max_ms "
#define CHOSEN EVERY_KIND "pools account types start outage_ms "
#define LOGIN "user password password_file certificate_file key_file "
    static const char *const keys[SINK_KIND_COUNT] = {
        [SINK_WEBHOOK] = CHOSEN "url secret secret_file old_secret batch linger_ms ",
        [SINK_CALLBACKS] = EVERY_KIND,
        [SINK_AMQP] = CHOSEN LOGIN "url exchange ",
        [SINK_KAFKA] = CHOSEN LOGIN "brokers topic sasl tls ",
    };

    for (size_t i = 0; section->kind->keys[i] != NULL; i++) {
        const char *key = section->kind->keys[i];
        const struct setting *setting = section_list(section, key);

        /* An empty filter would read as none, and pass everything. */
        if (section->is_emptied[i])
            section_fail(section, "%s is empty; give a value or remove the setting", key);
        if (setting != NULL &&
            strstr(keys[kind], arena_format(section->file->arena, " %s ", key)) == NULL)
            setting_fail(setting, "it does not go with type \"%s\"; remove it",
                         sink_kind_name(kind));
    }
}

static struct relay_policy read_policy(const struct section *section, enum sink_kind kind)
{
    struct relay_policy policy = usual_policy;

    policy.batch = section_number(section, "batch", 1, BATCH_MAX, policy.batch);
    policy.linger_ms = section_number(section, "linger_ms", 0, MINUTE_MS, policy.linger_ms);
    policy.concurrency = is_broker(kind)
                             ? section_number(section, "concurrency", 1, 4096, 512)
                             : section_number(section, "concurrency", 1, 256, policy.concurrency);
    policy.timeout_ms =
        section_number(section, "timeout_ms", 10, 2L * MINUTE_MS, policy.timeout_ms);
    policy.attempts_max = section_number(section, "attempts_max", 1, 1000, policy.attempts_max);
    policy.retry_ms = section_number(section, "retry_ms", 10, HOUR_MS, policy.retry_ms);
    policy.retry_max_ms =
        section_number(section, "retry_max_ms", policy.retry_ms, DAY_MS, policy.retry_max_ms);
    policy.outage_ms = section_number(section, "outage_ms", 10, DAY_MS, policy.outage_ms);
    if (policy.linger_ms > 0 && policy.batch == 1)
        setting_fail(section_get(section, "linger_ms"),
                     "it goes with batch; add that or remove it");
    if (policy.batch * policy.concurrency > IN_FLIGHT_MAX)
        section_fail(section, "batch times concurrency is at most %d", IN_FLIGHT_MAX);
    return policy;
}

/* The filter */

static bool may_see(const struct directory *directory, const struct account *account,
                    const char *pool)
{
    size_t count = account != NULL ? account->pool_count : directory->pool_count;

    for (size_t i = 0; i < count; i++)
        if (text_equal(account != NULL ? account->pools[i]->name : directory->pools[i].name, pool))
            return true;
    return false;
}

/* Moves them into the arena. */
static struct names sort_names(const struct config_file *file, struct buffer *list)
{
    struct names names = {.count = BUFFER_COUNT(list, const char *)};

    if (names.count > 0)
        qsort(list->data, names.count, sizeof(const char *), text_order);
    names.items = config_file_keep(file, list);
    return names;
}

static struct names read_pools(const struct section *section, const struct directory *directory,
                               const struct account *account)
{
    const struct setting *first = section_list(section, "pools");
    struct buffer list = {0};

    for (const struct setting *entry = first; entry != NULL; entry = entry->next) {
        if (!may_see(directory, account, entry->text))
            setting_fail(entry, "%s no pool \"%s\"",
                         account != NULL ? "the account has" : "there is", entry->text);
        buffer_add(&list, &entry->text, sizeof entry->text);
    }
    for (size_t i = 0; first == NULL && account != NULL && i < account->pool_count; i++)
        buffer_add(&list, &account->pools[i]->name, sizeof(const char *));
    return sort_names(section->file, &list);
}

static struct names find_senders(const struct config_file *file, const struct directory *directory,
                                 struct names pools)
{
    struct buffer list = {0};

    for (size_t i = 0; i < directory->account_count; i++) {
        const struct account *account = &directory->accounts[i];
        bool sends = false;

        for (size_t k = 0; k < account->pool_count && !sends; k++)
            sends = names_have(pools, account->pools[k]->name);
        if (sends)
            buffer_add(&list, &account->name, sizeof account->name);
    }
    return sort_names(file, &list);
}

static struct event_filter read_filter(const struct section *section,
                                       const struct directory *directory)
{
    const struct account *account =
        config_find_account(section, directory->accounts, directory->account_count);
    const struct setting *entry = section_list(section, "types");
    struct event_filter filter = {.account = account != NULL ? account->name : NULL};

    if (entry == NULL)
        filter.types = event_types_final();
    for (; entry != NULL; entry = entry->next)
        if (!event_types_add(&filter.types, entry->text, account == NULL))
            setting_fail(entry,
                         "\"%s\" names no type%s; write one like kvit.receipt.done, or the start "
                         "of some and a *",
                         entry->text, account != NULL ? " that an account may see" : "");
    filter.pools = read_pools(section, directory, account);
    filter.senders = find_senders(section->file, directory, filter.pools);
    return filter;
}

/* Webhooks */

static struct bytes read_key(const struct setting *setting, const char *secret)
{
    struct buffer key = {0};

    if (secret == NULL)
        return (struct bytes){0};
    if (strncmp(secret, SECRET_PREFIX, strlen(SECRET_PREFIX)) != 0 ||
        !crypto_from_base64(&key, secret + strlen(SECRET_PREFIX)) || key.size < KEY_BYTES_MIN)
        setting_fail(setting,
                     "a secret is " SECRET_PREFIX " and the Base64 of %d bytes or more; make one "
                     "with `echo " SECRET_PREFIX "$(openssl rand -base64 32)`",
                     KEY_BYTES_MIN);

    struct bytes copy = arena_copy(setting->section->file->arena, buffer_bytes(&key));
    buffer_clear(&key);
    return copy;
}

static void read_webhook(const struct section *section, struct subscription *subscription)
{
    const struct setting *url = section_get(section, "url");
    const struct setting *secret = section_get(section, "secret");
    const struct setting *file = section_get(section, "secret_file");
    const struct setting *old = section_get(section, "old_secret");
    struct arena *arena = section->file->arena;
    struct url parts;
    struct error why;

    if (url == NULL || (secret == NULL) == (file == NULL)) {
        section_fail(section, "%s", url == NULL ? "add url" : "give one of secret and secret_file");
        return;
    }
    subscription->url = url->text;
    subscription->ca_file = section_path(section, "ca_file");
    subscription->keys[0] =
        file != NULL ? read_key(file, setting_secret(file)) : read_key(secret, secret->text);
    subscription->keys[1] = read_key(old, old != NULL ? old->text : NULL);
    if (!url_parse(arena, arena_format(arena, "%.*s", (int)strcspn(url->text, "?"), url->text),
                   &parts, &why))
        setting_fail(url, "%s", why.text);
    else if (!url_is_one_word(url->text) || strchr(url->text, '#') != NULL)
        setting_fail(url, "the URL must not have a space or a fragment");
    else if (subscription->ca_file != NULL && !parts.secure)
        section_fail(section, "certificates are for TLS; start the url with https://");
}

/* Sections */

static bool read_kind(const struct section *section, enum sink_kind *kind)
{
    const char *type = section_text(section, "type", NULL);

    for (int number = 0; number < SINK_KIND_COUNT; number++) {
        *kind = (enum sink_kind)number;
        if (*kind != SINK_CALLBACKS && text_equal(type, sink_kind_name(*kind)))
            return true;
    }
    if (type == NULL)
        section_fail(section, "add type: \"webhook\", \"amqp\" or \"kafka\"");
    else
        setting_fail(section_get(section, "type"), "give \"webhook\", \"amqp\" or \"kafka\"");
    return false;
}

static void read_subscription(const struct section *section, const struct directory *directory,
                              struct subscription *subscription)
{
    subscription->name = section->name;
    if (!read_kind(section, &subscription->kind))
        return;
    refuse_other_keys(section, subscription->kind);
    subscription->filter = read_filter(section, directory);
    subscription->policy = read_policy(section, subscription->kind);
    subscription->starts_in_past = section_either(section, "start", "now", "beginning");
    if (subscription->kind == SINK_WEBHOOK)
        read_webhook(section, subscription);
    else if (subscription->kind == SINK_AMQP)
        subscription->broker = config_read_broker(section, BROKER_AMQP, "exchange");
    else
        subscription->broker = config_read_broker(section, BROKER_KAFKA, "topic");
}

static void tune_callbacks(const struct section *section, struct subscription *callbacks)
{
    const char *type = sink_kind_name(SINK_CALLBACKS);

    if (!text_equal(section_text(section, "type", type), type))
        section_fail(section, "this name is taken by ATOL Online's callbacks; choose another");
    refuse_other_keys(section, SINK_CALLBACKS);
    callbacks->policy = read_policy(section, SINK_CALLBACKS);
    callbacks->ca_file = section_path(section, "ca_file");
}

static struct address_guard read_guard(const struct section *top)
{
    struct buffer networks = {0};

    for (const struct setting *entry = section_list(top, "allow_callbacks_to"); entry != NULL;
         entry = entry->next) {
        struct network network = {0};

        if (!network_parse(entry->text, &network))
            setting_fail(entry, "write each as an address or a network, such as \"10.20.0.0/16\", "
                                "with zeros beyond its prefix");
        buffer_add(&networks, &network, sizeof network);
    }

    size_t count = BUFFER_COUNT(&networks, struct network);
    return (struct address_guard){config_file_keep(top->file, &networks), count};
}

const struct subscription *config_read_subscriptions(const struct config_file *file,
                                                     const struct section_kind *kind,
                                                     const struct directory *directory,
                                                     const char *node, size_t *count)
{
    size_t most = 1;

    for (const struct section *section = file->top.next; section != NULL; section = section->next)
        if (section->kind == kind && most++ > SUBSCRIPTIONS_MAX)
            section_fail(section, "a node has at most %d subscriptions", SUBSCRIPTIONS_MAX);

    struct subscription *all = arena_new(file->arena, most, sizeof *all);
    all[0] =
        (struct subscription){SUBSCRIPTION_CALLBACKS, node,
                              SINK_CALLBACKS,         {event_types_final(), .needs_callback = true},
                              .policy = usual_policy, .guard = read_guard(&file->top)};
    *count = 1;
    for (const struct section *section = file->top.next; section != NULL; section = section->next) {
        if (section->kind != kind || file->failed)
            continue;
        if (text_equal(section->name, SUBSCRIPTION_CALLBACKS)) {
            tune_callbacks(section, &all[0]);
        } else {
            all[*count].node = node;
            read_subscription(section, directory, &all[(*count)++]);
        }
    }
    return all;
}
