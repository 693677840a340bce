/* kvit status: the pools at a glance, or one receipt with its history. */
#include <stdio.h>
#include <stdlib.h>

#include "base/uuid.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/table.h"
#include "net/http_client.h"

static void show_pools(const struct json *status)
{
    static const char *const receipts[] = {"queued", "sent",   "review",
                                           "done",   "failed", "cancelled"};
    const struct json *pools = json_get(status, "pools");
    struct table table = {0};

    table_head(&table, "POOL", "QUEUED", "SENT", "REVIEW", "DONE", "FAILED", "CANCELLED", "SLOTS",
               NULL);
    for (size_t i = 0; i < json_count(pools); i++) {
        const struct json *pool = json_at(pools, i);
        struct buffer slots = {0};
        int64_t count;

        table_add_json(&table, json_get(pool, "name"));
        for (size_t k = 0; k < COUNT_OF(receipts); k++)
            table_add_json(&table, json_get(json_get(pool, "receipts"), receipts[k]));
        for (struct json_member m = json_first(json_get(pool, "slots")); m.key; m = json_next(m))
            if (json_integer(m.value, 1, INT64_MAX, &count))
                buffer_format(&slots, "%s%s %s", slots.size > 0 ? ", " : "",
                              decimal_format(count, 0).text, m.key);
        table_add(&table, slots.size > 0 ? buffer_text(&slots) : "none");
        table_end_row(&table);
        buffer_clear(&slots);
    }
    table_print(&table);
    for (size_t i = 0; i < json_count(pools); i++) {
        const char *name = json_text(json_get(json_at(pools, i), "name"));

        if (name != NULL && json_is_true(json_get(json_at(pools, i), "held")))
            print_line("Pool %s is held after a restore, and forms nothing; see `kvit review`.",
                       name);
    }
}

static void add_remark(struct table *table, const char *label, const struct json *remark,
                       const char *kind_key)
{
    const char *kind = json_text(json_get(remark, kind_key));
    const char *detail = json_text(json_get(remark, "detail"));

    if (kind == NULL)
        return;
    table_add(table, label);
    table_format(table, "%s%s%s", kind, detail == NULL ? "" : ": ", detail == NULL ? "" : detail);
    table_end_row(table);
}

static void show_history(const struct json *history)
{
    static const char *const columns[] = {"version", "at", "state", "slot", "reason", "detail"};
    struct table table = {0};

    (void)putchar('\n');
    table_head(&table, "VERSION", "AT", "STATE", "SLOT", "REASON", "DETAIL", NULL);
    for (size_t i = 0; i < json_count(history); i++) {
        for (size_t k = 0; k < COUNT_OF(columns); k++)
            table_add_json(&table, json_get(json_at(history, i), columns[k]));
        table_end_row(&table);
    }
    table_print(&table);
}

static void show_receipt(const struct json *receipt)
{
    static const char *const fields[] = {"id",      "pool",        "external_id", "operation",
                                         "total",   "accepted_at", "state",       "slot",
                                         "repairs", "reversals"};
    const struct json *warnings = json_get(receipt, "warnings");
    struct table table = {0};

    for (size_t i = 0; i < COUNT_OF(fields); i++)
        table_add_field(&table, fields[i], json_get(receipt, fields[i]));
    for (struct json_member m = json_first(json_get(receipt, "document")); m.key; m = json_next(m))
        if (!text_equal(m.key, "total"))
            table_add_field(&table, m.key, m.value);
    add_remark(&table, "waiting", json_get(receipt, "waiting"), "reason");
    add_remark(&table, "error", json_get(receipt, "error"), "code");
    for (size_t i = 0; i < json_count(warnings); i++)
        add_remark(&table, "warning", json_at(warnings, i), "pointer");
    table_print(&table);
    show_history(json_get(receipt, "history"));
}

static bool fetch(struct client *client, const char *target, const char *array_key,
                  void (*show)(const struct json *))
{
    struct json *answer = client_get(client, target, array_key);

    if (answer == NULL)
        return false;
    show(answer);
    json_free(answer);
    return true;
}

static bool fetch_receipt(struct client *client, const char *id, bool as_json)
{
    struct buffer target = {0};

    buffer_add_text(&target, "/v1/receipts/");
    http_add_encoded(&target, id == NULL ? "" : id);

    bool found =
        fetch(client, buffer_text(&target), "history", as_json ? print_json : show_receipt);
    buffer_clear(&target);
    return found;
}

static bool fetch_by_external_id(struct client *client, const char *external_id, const char *pool,
                                 bool as_json)
{
    struct buffer target = {0};
    bool found = false;

    buffer_add_text(&target, "/v1/receipts");
    client_add_parameter(&target, "external_id", external_id);
    client_add_parameter(&target, "pool", pool);

    struct json *list = client_get(client, buffer_text(&target), "items");
    const struct json *items = json_get(list, "items");
    if (json_count(items) == 1)
        found = fetch_receipt(client, json_text(json_get(json_at(items, 0), "id")), as_json);
    else if (json_count(items) > 1)
        (void)print_failure("%zu pools have a receipt \"%s\"; choose one with --pool",
                            json_count(items), external_id);
    else if (list != NULL)
        (void)print_failure("there is no receipt with the external id \"%s\"", external_id);
    json_free(list);
    buffer_clear(&target);
    return found;
}

int status_main(int argc, char **argv)
{
    struct client_options options = {0};
    struct client_flags shared = client_flags(&options);
    const char *id = NULL, *external_id = NULL, *pool = NULL;
    const struct flag flags[] = {
        {"external-id", "ID", &external_id, "find the receipt by the id that the shop gave it"},
        {"pool", "NAME", &pool, "look for that id in this pool only"},
        {0},
    };
    struct uuid uuid;

    usage_parse(&(struct usage){"status [RECEIPT-ID] [OPTIONS]",
                                "Shows each pool's receipts and slots by state, or one receipt "
                                "with its history.",
                                "kvit status --external-id order-1001", flags, shared.table, &id},
                argc, argv);
    if (id != NULL && external_id != NULL)
        usage_fail(argv[0], "give a receipt's id or --external-id, not both");
    if (pool != NULL && external_id == NULL)
        usage_fail(argv[0], "--pool goes with --external-id");
    if (id != NULL && !uuid_parse(id, &uuid))
        usage_fail(argv[0], "a receipt's id is a UUID; for the shop's own id use --external-id");

    struct client *client = client_new(&options, ROLE_ANYONE, pool);
    bool as_json = options.json != NULL, found;
    if (client == NULL)
        return EXIT_FAILURE;
    if (external_id != NULL)
        found = fetch_by_external_id(client, external_id, pool, as_json);
    else if (id != NULL)
        found = fetch_receipt(client, id, as_json);
    else
        found = fetch(client, "/v1/status", "pools", as_json ? print_json : show_pools);
    client_free(client);
    return found ? EXIT_SUCCESS : EXIT_FAILURE;
}
