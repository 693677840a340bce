/* kvit drives: every drive that the store has known, and writing one off. */
#include <stdlib.h>

#include "base/json_write.h"
#include "cli/bulk.h"
#include "cli/commands.h"
#include "cli/listing.h"
#include "cli/print.h"
#include "net/http_client.h"

static void add_head(struct table *table)
{
    table_head(table, "DRIVE", "INN", "STATE", "SLOT", "LAST", "UNREAD", "ADOPTED", "RETIRED",
               "EXPIRES", NULL);
}

static void add_row(struct table *table, const struct json *drive)
{
    static const char *const days[] = {"adopted_at", "retired_at", "expires_at"};

    table_add_members(table, drive, "fn_number", "inn", "state", "slot", "last_document_number",
                      NULL);
    table_add(table, json_is_true(json_get(drive, "unread")) ? "unread" : NULL);
    for (size_t i = 0; i < COUNT_OF(days); i++) {
        const char *time = json_text(json_get(drive, days[i]));

        table_format(table, "%.10s", time != NULL ? time : "");
    }
    table_end_row(table);
}

static bool write_off(struct client *client, const char *serial, const char *comment, bool as_json)
{
    struct buffer target = {0}, body = {0};

    buffer_add_text(&target, "/v1/drives/");
    http_add_encoded(&target, serial);
    buffer_add_text(&target, "/write_off");
    json_open_object(&body, NULL);
    json_put_text(&body, "comment", comment);
    json_close_object(&body);

    struct json *drive = bulk_post(client, buffer_text(&target), &body);
    buffer_clear(&target);
    if (drive == NULL)
        return false;
    if (as_json)
        print_json(drive);
    else
        print_line("drive %s is written off; a receipt that was in doubt on it is in `kvit review "
                   "--kind written_off`",
                   serial);
    json_free(drive);
    return true;
}

int drives_main(int argc, char **argv)
{
    const char *words[2] = {0}, *comment = NULL;
    const struct flag own[] = {{"comment", "TEXT", &comment, "why; it goes on record"}, {0}};
    struct client_options options = {0};
    struct client_flags flags = client_flags(&options);

    usage_parse(
        &(struct usage){
            "drives [write-off SERIAL] [OPTIONS]",
            "Lists every drive that the store has known, or writes off one that is gone for good.\n"
            "A drive that still answers is replaced with `kvit slots retire` instead.\n"
            "It needs an operator's token.",
            "kvit drives write-off 9999078900001234 --comment 'destroyed in the fire'", own,
            flags.table, words, 1},
        argc, argv);
    if (words[0] == NULL && comment == NULL)
        return listing_show(&(struct listing){"/v1/drives", add_head, add_row}, &options);
    if (!text_equal(words[0], "write-off") || words[1] == NULL || comment == NULL)
        usage_fail(argv[0], "a write-off is `kvit drives write-off SERIAL --comment TEXT`");

    struct client *client = client_new(&options, ROLE_OPERATOR, NULL);
    bool is_done = client != NULL && write_off(client, words[1], comment, options.json != NULL);
    client_free(client);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
