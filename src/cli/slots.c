/* kvit slots: what the server last knew of each slot. */
#include "cli/commands.h"
#include "cli/listing.h"

static void add_head(struct table *table)
{
    table_head(table, "SLOT", "POOL", "STATE", "DRIVE", "LAST", "FORMAT", "SHIFT", "CHECKED",
               "WARNINGS", "REASON", "DETAIL", NULL);
}

static void add_row(struct table *table, const struct json *slot)
{
    int64_t age_ms;

    table_add_members(table, slot, "name", "pool", "state", "fn_number", "last_document_number",
                      "format", "shift_number", NULL);
    if (json_integer(json_get(slot, "age_ms"), 0, INT64_MAX, &age_ms))
        table_format(table, "%s s ago", decimal_format(age_ms / 1000, 0).text);
    else
        table_add(table, NULL);
    table_add_members(table, slot, "warnings", "reason", "detail", NULL);
    table_end_row(table);
}

int slots_main(int argc, char **argv)
{
    struct client_options options = {0};
    struct client_flags flags = client_flags(&options);

    usage_parse(&(struct usage){"slots [OPTIONS]",
                                "Lists the slots with their state and what is known of their "
                                "drives.\nIt needs an operator's token, and asks no device.",
                                "kvit slots --config /etc/kvit/kvit.conf", flags.table},
                argc, argv);
    return listing_show(&(struct listing){"/v1/slots", add_head, add_row}, &options);
}
