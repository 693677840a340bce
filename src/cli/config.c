#include "cli/config.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/calendar.h"
#include "base/map.h"
#include "base/memory.h"
#include "cli/config_device.h"
#include "cli/config_file.h"
#include "cli/config_sources.h"
#include "cli/config_subscription.h"
#include "store/db_shared.h"
#include "store/store.h"

enum {
    NODE_BYTES_MAX = 128,
    NAME_LENGTH_MAX = 64,
    TOKEN_LENGTH_MIN = 16,
    RETENTION_DAYS_MAX = 36500,
};

#define DIGITS "0123456789"
#define ALPHANUMERICS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum kind {
    KIND_TOP,
    KIND_DEVICE,
    KIND_POOL,
    KIND_ACCOUNT,
    KIND_OPERATOR,
    KIND_SOURCE,
    KIND_SUBSCRIPTION,
    KIND_COUNT
};

static const struct section_kind kinds[KIND_COUNT] = {
    [KIND_TOP] = {NULL,
                  {"listen",
                   "store",
                   "node",
                   "log_level",
                   "log_format",
                   "tls_certificate",
                   "tls_key",
                   "max_body_bytes",
                   "max_head_bytes",
                   "max_connections",
                   "request_timeout_ms",
                   "idle_timeout_ms",
                   "audit_ms",
                   "backoff_max_ms",
                   "doubt_ms",
                   "shift_margin_ms",
                   "attempts_max",
                   "health_ms",
                   "outage_ms",
                   "stall_ms",
                   "overdue_ms",
                   "lease_ms",
                   "allow_callbacks_to",
                   "synchronous_replication",
                   "retention",
                   "reconcile_ms",
                   "drive_documents",
                   "drive_warning_days"}},
    [KIND_DEVICE] = {"device", {DEVICE_KEYS}},
    [KIND_POOL] = {"pool",
                   {"inn", "slots", "sno", "email", "payment_address", "cashier", "atol_repeat",
                    "hold_ms", "after_ms"}},
    [KIND_ACCOUNT] = {"account",
                      {"token", "tokens", "token_file", "pools", "rate_per_s", "backlog_max"}},
    [KIND_OPERATOR] = {"operator", {"token", "tokens", "token_file", "role"}},
    [KIND_SOURCE] = {"source", {SOURCE_KEYS}},
    [KIND_SUBSCRIPTION] = {"subscription", {SUBSCRIPTION_KEYS}},
};

struct device {
    struct device_settings settings;
    const char *endpoint; /* the driver's name and the URL without secrets */
};

struct loader {
    struct config *config;
    struct arena *arena;
    struct config_file file;
    struct map sections;  /* "pool main" to its section */
    struct map devices;   /* to a struct device */
    struct map pools;     /* to a struct pool */
    struct map tokens;    /* to the section that has it */
    struct map endpoints; /* of each slot, to the setting that lists it */
    struct map shared;    /* of each device with numbered slots, likewise */

    /* Arrays that grow until the file is read. */
    struct buffer slots, accounts, account_tokens, sources;
    struct pool *next_pool;
};

/* Names go into URLs, logs and metrics as they are. */
bool config_is_name(const char *text)
{
    size_t length = strlen(text);

    return length <= NAME_LENGTH_MAX && strspn(text, ALPHANUMERICS) > 0 &&
           strspn(text, ALPHANUMERICS "._-") == length;
}

/* Returns the port of HOST:PORT or [ADDRESS]:PORT, or NULL. */
static const char *port_of(const char *listen)
{
    const char *colon = strrchr(listen, ':');
    int64_t port;

    if (colon == NULL || colon == listen || !text_to_integer(colon + 1, 0, UINT16_MAX, &port))
        return NULL;

    bool is_bracketed = listen[0] == '[' && colon[-1] == ']';
    return is_bracketed || listen + strspn(listen, ALPHANUMERICS "._-") == colon ? colon + 1 : NULL;
}

static void read_address(struct loader *loader, const struct section *top)
{
    struct config *config = loader->config;
    char host[HOST_NAME_MAX + 1];

    config->listen = section_text(top, "listen", CONFIG_LISTEN_DEFAULT);
    const char *port = port_of(config->listen);
    if (port == NULL) {
        setting_fail(section_get(top, "listen"), "write it as HOST:PORT, such as \"%s\"",
                     CONFIG_LISTEN_DEFAULT);
        return;
    }
    CHECK(gethostname(host, sizeof host) == 0);
    config->node = section_text(top, "node", arena_format(loader->arena, "%s:%s", host, port));

    config->tls_certificate = section_path(top, "tls_certificate");
    config->tls_key = section_path(top, "tls_key");
    if ((config->tls_certificate == NULL) != (config->tls_key == NULL))
        setting_fail(section_get(top, config->tls_key == NULL ? "tls_certificate" : "tls_key"),
                     "TLS needs both tls_certificate and tls_key");
}

static void read_store(struct loader *loader, const struct section *top)
{
    struct config *config = loader->config;
    const char *location = section_text(top, "store", "kvit.db");
    const char *replication = section_text(top, "synchronous_replication", "false");
    struct error error;

    if (db_is_url(location) && !db_check_url(location, &error))
        setting_fail(section_get(top, "store"), "%s", error.text);
    if (!db_is_url(location) && (strstr(location, "://") != NULL || strchr(location, '=') != NULL))
        setting_fail(section_get(top, "store"),
                     "give the path of a SQLite file, or a URL that starts with postgresql://");
    config->store = db_is_url(location) ? location : config_file_path(&loader->file, location);
    if (db_is_url(location) && config->node != NULL &&
        (strchr(config->node, '/') != NULL || strlen(config->node) > NODE_BYTES_MAX))
        setting_fail(section_get(top, "node"), "a node's name has no / and at most %d bytes",
                     NODE_BYTES_MAX);
    config->lease_ms = section_number(top, "lease_ms", SECOND_MS, HOUR_MS, STORE_LEASE_DEFAULT_MS);
    config->has_synchronous_replication = text_equal(replication, "true");
    if (!config->has_synchronous_replication && !text_equal(replication, "false"))
        setting_fail(section_get(top, "synchronous_replication"), "give true or false");
}

static struct log_settings read_log(const struct section *top)
{
    const char *level = section_text(top, "log_level", log_level_name(LEVEL_INFO));
    const char *format = section_text(top, "log_format", "text");
    struct log_settings log = {LEVEL_DEBUG, text_equal(format, "json")};

    while (log.level < LEVEL_ERROR && !text_equal(level, log_level_name(log.level)))
        log.level++;
    if (!text_equal(level, log_level_name(log.level)))
        setting_fail(section_get(top, "log_level"), "give debug, info, warning or error");
    if (!log.is_json && !text_equal(format, "text"))
        setting_fail(section_get(top, "log_format"), "give text or json");
    return log;
}

/* It takes a unit, since a number that was meant in another would destroy data. */
static int64_t read_retention_ms(const struct section *top)
{
    static const char units[] = "smhd";
    static const int64_t units_ms[] = {SECOND_MS, MINUTE_MS, HOUR_MS, DAY_MS};
    const char *text = section_text(top, "retention", "forever");
    size_t length = strspn(text, DIGITS);
    const char *unit = strlen(text) == length + 1 ? strchr(units, text[length]) : NULL;
    int64_t count = strtoll(text, NULL, 10);

    if (unit != NULL && count > 0 &&
        count <= RETENTION_DAYS_MAX * (int64_t)DAY_MS / units_ms[unit - units])
        return count * units_ms[unit - units];
    if (!text_equal(text, "forever"))
        setting_fail(section_get(top, "retention"),
                     "give a whole number with s, m, h or d, such as 90d and up to %dd, or forever",
                     RETENTION_DAYS_MAX);
    return 0;
}

static void read_top(struct loader *loader, const struct section *top)
{
    struct config *config = loader->config;
    struct http_limits *limits = &config->limits;
    struct policy *policy = &config->fleet.policy, usual = POLICY_DEFAULT;

    read_address(loader, top);
    read_store(loader, top);
    config->log = read_log(top);

    limits->body_bytes = (size_t)section_number(top, "max_body_bytes", 1024, 1 << 30, 8 << 20);
    limits->head_bytes = (size_t)section_number(top, "max_head_bytes", 1024, 1 << 20, 16 << 10);
    limits->connections = (size_t)section_number(top, "max_connections", 1, 1000000, 4096);
    limits->request_ms = section_number(top, "request_timeout_ms", 10, HOUR_MS, 30000);
    limits->idle_ms = section_number(top, "idle_timeout_ms", 10, DAY_MS, 120000);

    policy->audit_ms = section_number(top, "audit_ms", 10, DAY_MS, usual.audit_ms);
    policy->backoff_max_ms =
        section_number(top, "backoff_max_ms", 10, HOUR_MS, usual.backoff_max_ms);
    policy->doubt_ms = section_number(top, "doubt_ms", 10, DAY_MS, usual.doubt_ms);
    policy->shift_margin_ms =
        section_number(top, "shift_margin_ms", 0, DAY_MS / 2, usual.shift_margin_ms);
    policy->attempts_max = section_number(top, "attempts_max", 1, 1000, usual.attempts_max);
    policy->health_ms = section_number(top, "health_ms", 10, DAY_MS, usual.health_ms);
    policy->outage_ms = section_number(top, "outage_ms", 10, DAY_MS, usual.outage_ms);
    policy->stall_ms = section_number(top, "stall_ms", 10, DAY_MS, usual.stall_ms);
    policy->overdue_ms = section_number(top, "overdue_ms", 10, 7 * DAY_MS, usual.overdue_ms);
    policy->drive_documents =
        section_number(top, "drive_documents", 100, UINT32_MAX, usual.drive_documents);
    policy->drive_warning_days =
        section_number(top, "drive_warning_days", 0, 365, usual.drive_warning_days);
    policy->reconcile_ms =
        section_number(top, "reconcile_ms", 0, 30 * (int64_t)DAY_MS, usual.reconcile_ms);
    policy->retention_ms = read_retention_ms(top);
}

static void read_device(struct loader *loader, const struct section *section)
{
    struct device *device = arena_new(loader->arena, 1, sizeof *device);

    device->endpoint = config_read_device(section, &device->settings);
    map_put(&loader->devices, section->name, device);
}

/* `slot` comes with its pool's settings. Two names for one drive would break its sequence. */
static void add_slot(struct loader *loader, const struct setting *entry, struct slot_settings slot,
                     const char *unit)
{
    const char *server = CONTAINER_OF(slot.device, struct device, settings)->endpoint;
    const struct setting *earlier;

    slot.name = slot.device->name;
    slot.endpoint = server;
    if (unit == NULL) {
        earlier = map_get(&loader->shared, server);
    } else {
        slot.unit = arena_copy_text(loader->arena, unit);
        slot.name = arena_format(loader->arena, "%s/%s", slot.name, unit);
        slot.endpoint = arena_format(loader->arena, "%s %s", server, unit);
        (void)map_add(&loader->shared, server, entry);
        earlier = map_get(&loader->endpoints, server);
    }
    if (earlier != NULL)
        setting_fail(entry,
                     "%s and \"%s\" (line %d) may be one register: a device named alone is the "
                     "default register at its url; give each its id",
                     slot.name, earlier->text, earlier->line);
    earlier = map_add(&loader->endpoints, slot.endpoint, entry);
    if (earlier != NULL)
        setting_fail(entry,
                     "%s is the same register as one in \"%s\" of pool \"%s\" (line %d); list "
                     "each register once, in one pool",
                     slot.name, earlier->text, earlier->section->name, earlier->line);
    if (BUFFER_COUNT(&loader->slots, struct slot_settings) == CONFIG_SLOTS_MAX)
        setting_fail(entry, "a node works at most %d slots", CONFIG_SLOTS_MAX);
    buffer_add(&loader->slots, &slot, sizeof slot);
}

static bool read_bound(const char *text, int64_t least, int64_t *bound)
{
    return (text[0] != '0' || text[1] == '\0') && text_to_integer(text, least, INT32_MAX, bound);
}

static void add_range(struct loader *loader, const struct setting *entry,
                      const struct slot_settings *slot, const char *range)
{
    size_t length = strcspn(range, "-");
    int64_t first, last;

    if (range[length] != '-' ||
        !read_bound(arena_format(loader->arena, "%.*s", (int)length, range), 0, &first) ||
        !read_bound(range + length + 1, first, &last)) {
        setting_fail(entry,
                     "%s is not a range; write FIRST-LAST, the lesser first and with no leading "
                     "zeros, such as %s/1-112",
                     entry->text, slot->device->name);
        return;
    }
    for (int64_t unit = first; unit <= last && !loader->file.failed; unit++)
        add_slot(loader, entry, *slot, decimal_format(unit, 0).text);
}

/* DEVICE, DEVICE/ID or DEVICE/FIRST-LAST */
static void read_slots(struct loader *loader, const struct setting *entry,
                       struct slot_settings slot)
{
    size_t length = strcspn(entry->text, "/");
    const char *name = arena_format(loader->arena, "%.*s", (int)length, entry->text);
    const char *unit = entry->text[length] == '/' ? entry->text + length + 1 : NULL;
    const struct device *device = map_get(&loader->devices, name);

    if (!config_is_name(name) || (unit != NULL && !config_is_name(unit))) {
        setting_fail(entry, "write each as \"DEVICE\", \"DEVICE/ID\" or \"DEVICE/FIRST-LAST\", in "
                            "quotes of its own");
        return;
    }
    if (device == NULL) {
        setting_fail(entry, "there is no device \"%s\"; add its section or correct the name", name);
        return;
    }
    if (unit != NULL && device->settings.driver->has_one_slot) {
        setting_fail(entry, "device \"%s\" is one register; write its name alone", name);
        return;
    }
    slot.device = &device->settings;
    if (unit != NULL && unit[strspn(unit, DIGITS)] != '\0' &&
        unit[strspn(unit, DIGITS ".-")] == '\0')
        add_range(loader, entry, &slot, unit);
    else
        add_slot(loader, entry, slot, unit);
}

static void read_pool(struct loader *loader, const struct section *section)
{
    struct pool *pool = loader->next_pool++;
    const char *repeat = section_text(section, "atol_repeat", "error");
    struct error why;

    *pool = (struct pool){
        .name = section->name,
        .seller = {.inn = section_text(section, "inn", NULL),
                   .sno = section_text(section, "sno", NULL),
                   .email = section_text(section, "email", NULL),
                   .payment_address = section_text(section, "payment_address", NULL),
                   .cashier = section_text(section, "cashier", NULL)},
        .hold_ms = section_number(section, "hold_ms", 0, DAY_MS, 0),
        .after_ms = section_number(section, "after_ms", 10, 30 * (int64_t)DAY_MS, HOUR_MS),
        .atol_repeat_ok = text_equal(repeat, "ok"),
    };
    map_put(&loader->pools, pool->name, pool);
    if (pool->seller.inn == NULL)
        section_fail(section, "add inn, the taxpayer number that its drives are registered to");
    else if (!seller_check(&pool->seller, &why))
        section_fail(section, "%s", why.text);
    if (!pool->atol_repeat_ok && !text_equal(repeat, "error"))
        setting_fail(section_get(section, "atol_repeat"), "give \"error\" or \"ok\"");

    struct slot_settings slot = {
        .pool = pool->name, .inn = pool->seller.inn, .cashier = pool->seller.cashier};
    size_t first = BUFFER_COUNT(&loader->slots, struct slot_settings);
    for (const struct setting *entry = section_list(section, "slots"); entry != NULL;
         entry = entry->next)
        read_slots(loader, entry, slot);

    pool->slot_count = BUFFER_COUNT(&loader->slots, struct slot_settings) - first;
    pool->slots = arena_new(loader->arena, pool->slot_count, sizeof *pool->slots);
    for (size_t i = 0; i < pool->slot_count; i++)
        pool->slots[i] = BUFFER_ITEMS(&loader->slots, struct slot_settings)[first + i].name;
    qsort(pool->slots, pool->slot_count, sizeof *pool->slots, text_order);
}

/* Moves a grown array into the arena, and returns it. */
static void *settle(struct arena *arena, struct buffer *array)
{
    void *copy = (void *)arena_copy(arena, buffer_bytes(array)).data;

    buffer_clear(array);
    return copy;
}

static void check_token(struct loader *loader, const struct setting *setting, const char *token)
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

    const struct section *owner = map_add(&loader->tokens, token, setting->section);
    if (owner != NULL)
        setting_fail(setting, "%s \"%s\" has this token already; use each token once",
                     owner->kind->name, owner->name);
}

/* Returns the first of them. */
static const char *read_tokens(struct loader *loader, const struct section *section,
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
            check_token(loader, entry, token);

            struct digest digest = crypto_sha256(bytes_of_text(token));
            buffer_add(&digests, &digest, sizeof digest);
            if (account->token_count++ == 0)
                first = token;
        }
    }
    account->tokens = settle(loader->arena, &digests);
    if (first == NULL)
        section_fail(section, "add token, tokens or token_file");
    return first;
}

static void read_grants(const struct loader *loader, const struct section *section,
                        struct account *account)
{
    struct buffer pools = {0};
    struct map seen = {0};

    for (const struct setting *entry = section_list(section, "pools"); entry != NULL;
         entry = entry->next) {
        const struct pool *pool = map_get(&loader->pools, entry->text);

        if (pool == NULL)
            setting_fail(entry, "there is no pool \"%s\"; add its section or correct the name",
                         entry->text);
        else if (map_add(&seen, pool->name, pool) != NULL)
            setting_fail(entry, "\"%s\" is listed twice", pool->name);
        buffer_add(&pools, &pool, sizeof(const struct pool *));
        account->pool_count++;
    }
    map_clear(&seen, NULL);
    account->pools = settle(loader->arena, &pools);
    if (account->pool_count == 0)
        section_fail(section, "add pools = {\"NAME\"}, the pools that it may send receipts to");
    account->rate_per_s = section_number(section, "rate_per_s", 1, 1000000000, 100000);
    account->backlog_max = section_number(section, "backlog_max", 1, 1000000000000, 10000000);
}

static void read_role(struct loader *loader, const struct section *section, struct account *account,
                      const char *token)
{
    const char *role = section_text(section, "role", "full");

    account->is_read_only = text_equal(role, "read_only");
    if (!account->is_read_only && !text_equal(role, "full"))
        setting_fail(section_get(section, "role"), "give full or read_only");
    if (loader->config->operator_token == NULL)
        loader->config->operator_token = token;
}

static void read_account(struct loader *loader, const struct section *section)
{
    struct account account = {.name = section->name,
                              .is_operator = section->kind == &kinds[KIND_OPERATOR]};
    const char *token = read_tokens(loader, section, &account);

    if (account.is_operator)
        read_role(loader, section, &account, token);
    else
        read_grants(loader, section, &account);
    buffer_add(&loader->accounts, &account, sizeof account);
    buffer_add(&loader->account_tokens, &token, sizeof token);
}

static void read_source(struct loader *loader, const struct section *section)
{
    config_add_source(&loader->sources, section, &loader->accounts);
}

static void check_title(struct loader *loader, const struct section *section)
{
    /* An account's name is a login, so accounts and operators share their names. */
    const struct section_kind *kind =
        section->kind == &kinds[KIND_OPERATOR] ? &kinds[KIND_ACCOUNT] : section->kind;
    const struct section *earlier =
        map_add(&loader->sections, arena_format(loader->arena, "%s %s", kind->name, section->name),
                section);

    if (!config_is_name(section->name))
        section_fail(section,
                     "a name starts with a Latin letter or a digit, goes on with those and . _ -, "
                     "and has at most %d characters",
                     NAME_LENGTH_MAX);
    if (earlier != NULL)
        section_fail(section, "the %s at line %d has this name already; rename one of them",
                     earlier->kind->name, earlier->line);
}

static void read_sections(struct loader *loader)
{
    /* In the order in which they refer to each other, whatever their order in the file. */
    static void (*const readers[KIND_COUNT])(struct loader *, const struct section *) = {
        [KIND_TOP] = read_top,         [KIND_DEVICE] = read_device,    [KIND_POOL] = read_pool,
        [KIND_ACCOUNT] = read_account, [KIND_OPERATOR] = read_account, [KIND_SOURCE] = read_source,
    };
    struct directory *directory = &loader->config->directory;
    const struct section *top = &loader->file.top;

    for (const struct section *section = top->next; section != NULL; section = section->next) {
        check_title(loader, section);
        directory->pool_count += section->kind == &kinds[KIND_POOL];
    }
    loader->next_pool = arena_new(loader->arena, directory->pool_count, sizeof(struct pool));
    directory->pools = loader->next_pool;
    for (size_t kind = 0; kind < KIND_SUBSCRIPTION; kind++)
        for (const struct section *section = top; section != NULL; section = section->next)
            if (section->kind == &kinds[kind] && !loader->file.failed)
                readers[kind](loader, section);
}

struct config *config_load(const char *path, struct error *error)
{
    static const struct grammar grammar = {kinds, KIND_COUNT};
    struct config *config = memory_new(1, sizeof *config);
    struct loader loader = {config, &config->arena, {&config->arena, path, error}};
    struct map *indexes[] = {&loader.sections, &loader.devices,   &loader.pools,
                             &loader.tokens,   &loader.endpoints, &loader.shared};

    if (config_file_read(&loader.file, &grammar))
        read_sections(&loader);
    config->fleet.slot_count = BUFFER_COUNT(&loader.slots, struct slot_settings);
    config->fleet.slots = settle(&config->arena, &loader.slots);
    config->directory.account_count = BUFFER_COUNT(&loader.accounts, struct account);
    config->directory.accounts = settle(&config->arena, &loader.accounts);
    config->source_count = BUFFER_COUNT(&loader.sources, struct source_settings);
    config->sources = settle(&config->arena, &loader.sources);
    config->account_tokens = settle(&config->arena, &loader.account_tokens);
    if (!loader.file.failed)
        config->subscriptions =
            config_read_subscriptions(&loader.file, &kinds[KIND_SUBSCRIPTION], &config->directory,
                                      config->node, &config->subscription_count);
    for (size_t i = 0; i < COUNT_OF(indexes); i++)
        map_clear(indexes[i], NULL);
    if (!loader.file.failed)
        return config;
    config_free(config);
    return NULL;
}

void config_free(struct config *config)
{
    if (config == NULL)
        return;
    arena_clear(&config->arena);
    free(config);
}

struct token_text config_new_token(void)
{
    struct token_text token;
    uint8_t bytes[sizeof token.text / 2];

    crypto_random(bytes, sizeof bytes);
    hex_format(token.text, bytes_of(bytes, sizeof bytes));
    return token;
}
