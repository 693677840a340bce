#include "cli/config_sources.h"

#include "base/calendar.h"
#include "brokers/outbox.h"
#include "cli/config_account.h"

enum { SOURCES_MAX = 256 }; /* each has a thread, and memory for the messages that it holds */

/* The keys that are for one kind alone. The first names what is read. */
static const char *const own_keys[][2] = {[BROKER_AMQP] = {"queue"},
                                          [BROKER_KAFKA] = {"topic", "group"},
                                          [BROKER_OUTBOX] = {"table", "poll_ms"}};

static bool read_kind(const struct section *section, enum broker_kind *kind)
{
    const struct setting *type = section_get(section, "type");

    for (*kind = 0; type != NULL && *kind < COUNT_OF(own_keys); (*kind)++)
        if (text_equal(type->text, broker_kind_name(*kind)))
            return true;
    if (type == NULL)
        section_fail(section, "add type = \"amqp\", \"kafka\" or \"outbox\"");
    else
        setting_fail(type, "give \"amqp\", \"kafka\" or \"outbox\"");
    return false;
}

static struct broker_settings read_broker(const struct section *section, enum broker_kind kind)
{
    for (enum broker_kind other = 0; other < COUNT_OF(own_keys); other++)
        for (size_t i = 0; other != kind && i < COUNT_OF(*own_keys) && own_keys[other][i]; i++)
            config_refuse_key(section, kind, own_keys[other][i]);

    struct broker_settings broker = config_read_broker(section, kind, own_keys[kind][0]);
    if (kind == BROKER_KAFKA)
        broker.group = section_text(section, "group", "kvit");
    if (kind != BROKER_OUTBOX)
        return broker;
    broker.poll_ms = section_number(section, "poll_ms", 10, MINUTE_MS, 200);
    if (broker.target == NULL)
        broker.target = OUTBOX_TABLE_DEFAULT;
    else if (!outbox_is_table_name(broker.target))
        setting_fail(section_get(section, "table"), "%s", OUTBOX_TABLE_ADVICE);
    return broker;
}

static const char *read_account(const struct section *section, const struct buffer *accounts)
{
    const struct account *account = config_find_account(
        section, BUFFER_ITEMS(accounts, struct account), BUFFER_COUNT(accounts, struct account));

    if (section_get(section, "account") == NULL)
        section_fail(section, "add account, the one whose pools and limits its commands get");
    return account != NULL ? account->name : NULL;
}

void config_add_source(struct buffer *sources, const struct section *section,
                       const struct buffer *accounts)
{
    struct source_settings source = {.name = section->name};
    enum broker_kind kind;

    if (read_kind(section, &kind))
        source.broker = read_broker(section, kind);
    source.account = read_account(section, accounts);
    if (BUFFER_COUNT(sources, struct source_settings) == SOURCES_MAX)
        section_fail(section, "a node has at most %d sources", SOURCES_MAX);
    buffer_add(sources, &source, sizeof source);
}
