/* kvit sources: the queues, topics and outbox tables that the server reads. */
#include "cli/commands.h"
#include "cli/listing.h"

static void add_head(struct table *table)
{
    table_head(table, "SOURCE", "TYPE", "READS", "ACCOUNT", "STATE", "LAG", "ACCEPTED", "REPEATS",
               "REJECTED", "DETAIL", NULL);
}

static void add_row(struct table *table, const struct json *source)
{
    table_add_members(table, source, "name", "type", "reads", "account", "state", "lag", "accepted",
                      "repeats", "rejected", "detail", NULL);
    table_end_row(table);
}

int sources_main(int argc, char **argv)
{
    struct client_options options = {0};
    struct client_flags flags = client_flags(&options);

    usage_parse(&(struct usage){"sources [OPTIONS]",
                                "Lists the node's sources with their state and lag.\nIt needs an "
                                "operator's token.",
                                "kvit sources --config /etc/kvit/kvit.conf", flags.table},
                argc, argv);
    return listing_show(&(struct listing){"/v1/sources", add_head, add_row}, &options);
}
