/* kvit nodes: the servers that share the store, and forgetting one that is gone for good. */
#include "cli/commands.h"
#include "cli/listing.h"
#include "cli/lone_action.h"

static void add_head(struct table *table)
{
    table_head(table, "NODE", "STATE", "HOLDS", "OFFERS", "VERSION", "CONFIGURED", "SEEN", NULL);
}

static void add_row(struct table *table, const struct json *node)
{
    table_add_members(table, node, "name", "state", "slots_held", "slots_offered", "version",
                      "configured_at", "seen_at", NULL);
    table_end_row(table);
}

int nodes_main(int argc, char **argv)
{
    const char *words[2] = {0}, *comment = NULL;
    const struct flag own[] = {{"comment", "TEXT", &comment, "why; it goes on record"}, {0}};
    struct client_options options = {0};
    struct client_flags flags = client_flags(&options);

    usage_parse(
        &(struct usage){"nodes [forget NAME] [OPTIONS]",
                        "Lists the nodes with the slots that each holds, or forgets one that is "
                        "gone for good.\nIt needs an operator's token.",
                        "kvit nodes forget east-1 --comment 'the site is closed'", own, flags.table,
                        words, 1},
        argc, argv);
    if (words[0] == NULL && comment == NULL)
        return listing_show(&(struct listing){"/v1/nodes", add_head, add_row}, &options);
    if (!text_equal(words[0], "forget") || words[1] == NULL || comment == NULL)
        usage_fail(argv[0], "to forget a node, run `kvit nodes forget NAME --comment TEXT`");
    return lone_action_send(&(struct lone_action){"node", words[1], "forget", comment,
                                                  "is forgotten, with the slots that only it had"},
                            &options);
}
