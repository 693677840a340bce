#include "cli/config.h"

#include <stdlib.h>

#include "base/calendar.h"
#include "base/map.h"
#include "base/memory.h"
#include "cli/config_account.h"
#include "cli/config_device.h"
#include "cli/config_file.h"
#include "cli/config_sources.h"
#include "cli/config_subscription.h"
#include "cli/config_top.h"

enum { NAME_LENGTH_MAX = 64 };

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
    [KIND_TOP] = {NULL, {TOP_KEYS}},
    [KIND_DEVICE] = {"device", {DEVICE_KEYS}},
    [KIND_POOL] = {"pool",
                   {"inn", "slots", "sno", "email", "payment_address", "cashier", "atol_repeat",
                    "hold_ms", "after_ms"}},
    [KIND_ACCOUNT] = {"account", {ACCOUNT_KEYS}},
    [KIND_OPERATOR] = {"operator", {OPERATOR_KEYS}},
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

static void read_top(struct loader *loader, const struct section *top)
{
    config_read_top(top, loader->config);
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
        .atol_repeat_ok = section_either(section, "atol_repeat", "error", "ok"),
    };
    map_put(&loader->pools, pool->name, pool);
    if (pool->seller.inn == NULL)
        section_fail(section, "add inn, the taxpayer number that its drives are registered to");
    else if (!seller_check(&pool->seller, &why))
        section_fail(section, "%s", why.text);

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

static void read_account(struct loader *loader, const struct section *section)
{
    struct account account = {.is_operator = section->kind == &kinds[KIND_OPERATOR]};
    const char *token = config_read_account(section, &loader->pools, &loader->tokens, &account);

    if (account.is_operator && loader->config->operator_token == NULL)
        loader->config->operator_token = token;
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
    config->fleet.slots = config_file_keep(&loader.file, &loader.slots);
    config->directory.account_count = BUFFER_COUNT(&loader.accounts, struct account);
    config->directory.accounts = config_file_keep(&loader.file, &loader.accounts);
    config->source_count = BUFFER_COUNT(&loader.sources, struct source_settings);
    config->sources = config_file_keep(&loader.file, &loader.sources);
    config->account_tokens = config_file_keep(&loader.file, &loader.account_tokens);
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
