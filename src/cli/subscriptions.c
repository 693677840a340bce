/* kvit subscription: how far each has come, and an operator's hand on one. */
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/listing.h"
#include "cli/print.h"
#include "net/http_client.h"

static void add_head(struct table *table)
{
    table_head(table, "NAME", "TYPE", "STATE", "NODE", "LAG", "LAG_MS", "DELIVERED", "RETRYING",
               "IN_REVIEW", "FAILURE", NULL);
}

static void add_row(struct table *table, const struct json *subscription)
{
    table_add_members(table, subscription, "name", "type", NULL);
    if (json_is_true(json_get(subscription, "configured")))
        table_add_members(table, subscription, "state", NULL);
    else
        table_add(table, "not configured");
    table_add_members(table, subscription, "node", "lag", "lag_ms", "delivered", "retrying",
                      "in_review", "failure", NULL);
    table_end_row(table);
}

static bool steer(struct client *client, const char *name, const struct flag *action, bool as_json)
{
    struct buffer target = {0};
    struct table table = {0};

    buffer_add_text(&target, "/v1/subscriptions/");
    http_add_encoded(&target, name);
    buffer_format(&target, "/%s", action->name);
    client_add_parameter(&target, "to", *action->value);

    struct json *answer = client_demand(client, "POST", buffer_text(&target), (struct bytes){0});
    buffer_clear(&target);
    if (answer == NULL)
        return false;
    if (as_json) {
        print_json(answer);
    } else {
        add_head(&table);
        add_row(&table, answer);
        table_print(&table);
    }
    json_free(answer);
    return true;
}

int subscription_main(int argc, char **argv)
{
    const char *name = NULL, *given[5] = {0};
    const struct flag actions[] = {
        {"pause", NULL, &given[0], "send nothing until it is resumed; events wait in the log"},
        {"resume", NULL, &given[1], "go on, and try a receiver that is down at once"},
        {"rewind", "TO", &given[2], "send again from `start`, a time with its zone, or a cursor"},
        {"skip", "TO", &given[3], "never send what lies before `end`, a time or a cursor"},
        {"forget", NULL, &given[4], "drop the place of one that has left the configuration"},
        {0}};
    const struct flag *action = NULL;
    struct client_options options = {0};
    struct client_flags flags = client_flags(&options);
    size_t action_count = 0;

    usage_parse(&(struct usage){"subscription [NAME ACTION] [OPTIONS]",
                                "Lists the subscriptions with their lag, or acts on one.\n"
                                "It needs an operator's token.",
                                "kvit subscription erp --rewind 2027-01-02T09:00:00+03:00", actions,
                                flags.table, &name},
                argc, argv);
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        action = given[i] != NULL ? &actions[i] : action;
        action_count += given[i] != NULL;
    }
    if (action_count != (name != NULL))
        usage_fail(argv[0], "give a subscription's name and one action, or neither");
    if (action == NULL)
        return listing_show(&(struct listing){"/v1/subscriptions", add_head, add_row}, &options);

    struct client *client = client_new(&options, ROLE_OPERATOR, NULL);
    bool is_done = client != NULL && steer(client, name, action, options.json != NULL);
    client_free(client);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
