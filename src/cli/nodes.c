/* kvit nodes: the servers that share the store, and forgetting one that is gone for good. */
#include <stdlib.h>

#include "cli/bulk.h"
#include "cli/commands.h"
#include "cli/listing.h"
#include "cli/print.h"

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

static int forget(const struct client_options *options, const char *name, const char *comment)
{
    struct json *node = bulk_decide(options, "/v1/nodes/", name, "/forget", comment);

    if (node == NULL)
        return EXIT_FAILURE;
    if (options->json != NULL)
        print_json(node);
    else
        print_line("node %s is forgotten, with the slots that only it had", name);
    json_free(node);
    return EXIT_SUCCESS;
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
    return forget(&options, words[1], comment);
}
