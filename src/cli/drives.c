/* kvit drives: every drive that the store has known, reconciling one, and writing one off. */
#include "cli/commands.h"
#include "cli/listing.h"
#include "cli/lone_action.h"

static void add_head(struct table *table)
{
    table_head(table, "DRIVE", "INN", "STATE", "SLOT", "LAST", "UNREAD", "ADOPTED", "RETIRED",
               "EXPIRES", "RECONCILED", "THROUGH", "UNRECONCILED", "NOTE", NULL);
}

static void add_row(struct table *table, const struct json *drive)
{
    static const char *const days[] = {"adopted_at", "retired_at", "expires_at", "reconciled_at"};

    table_add_members(table, drive, "fn_number", "inn", "state", "slot", "last_document_number",
                      NULL);
    table_add(table, json_is_true(json_get(drive, "unread")) ? "unread" : NULL);
    for (size_t i = 0; i < COUNT_OF(days); i++) {
        const char *time = json_text(json_get(drive, days[i]));

        table_format(table, "%.10s", time != NULL ? time : "");
    }
    table_add_members(table, drive, "reconciled_through", "unreconciled", NULL);
    table_add(table, json_is_true(json_get(drive, "reconciling")) ? "reconciling" : NULL);
    table_end_row(table);
}

int drives_main(int argc, char **argv)
{
    const char *words[2] = {0}, *comment = NULL;
    const struct flag own[] = {{"comment", "TEXT", &comment, "why; it goes on record"}, {0}};
    struct client_options options = {0};
    struct client_flags flags = client_flags(&options);

    usage_parse(
        &(struct usage){"drives [reconcile SERIAL | write-off SERIAL] [OPTIONS]",
                        "Lists every drive that the store has known, has the whole archive of one "
                        "held against\n"
                        "the store now, or writes off one that is gone for good.\n"
                        "A drive that still answers is replaced with `kvit slots retire` instead.\n"
                        "It needs an operator's token.",
                        "kvit drives write-off 9999078900001234 --comment 'destroyed in the fire'",
                        own, flags.table, words, 1},
        argc, argv);
    if (words[0] == NULL && comment == NULL)
        return listing_show(&(struct listing){"/v1/drives", add_head, add_row}, &options);

    struct lone_action action = {"drive", words[1], .comment = comment};
    if (text_equal(words[0], "reconcile")) {
        if (words[1] == NULL)
            usage_fail(argv[0], "name the drive: `kvit drives reconcile SERIAL`");
        action.verb = "reconcile";
        action.outcome =
            "is being reconciled; `kvit drives` shows when it is done, and a difference "
            "opens a review";
    } else {
        if (!text_equal(words[0], "write-off") || words[1] == NULL || comment == NULL)
            usage_fail(argv[0], "a write-off is `kvit drives write-off SERIAL --comment TEXT`");
        action.verb = "write_off";
        action.outcome = "is written off; a receipt that was in doubt on it is in "
                         "`kvit review --kind written_off`";
    }
    return lone_action_send(&action, &options);
}
