/* kvit review: what needs a person, and that person's decision. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/json_write.h"
#include "cli/commands.h"
#include "cli/listing.h"
#include "cli/print.h"

static void add_head(struct table *table)
{
    table_head(table, "ID", "KIND", "SLOT", "RECEIPT", "OPENED", "ACTIONS", NULL);
}

static void add_row(struct table *table, const struct json *review)
{
    table_add_members(table, review, "id", "kind", "slot", "receipt", "opened_at", "actions", NULL);
    table_end_row(table);
}

static void print_review(const struct json *review)
{
    const struct json *evidence = json_get(review, "evidence");
    const struct json *documents = json_get(evidence, "documents");
    const char *texts[] = {json_text(json_get(review, "summary")),
                           json_text(json_get(evidence, "detail"))};
    struct table table = {0};

    add_head(&table);
    add_row(&table, review);
    table_print(&table);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i] != NULL)
            print_line("%s", texts[i]);
    if (json_count(documents) == 0)
        return;
    table_head(&table, "DRIVE", "DOCUMENT", "SIGN", "TIME", "OPERATION", "TOTAL", "MARKER",
               "FINDING", NULL);
    for (size_t i = 0; i < json_count(documents); i++) {
        table_add_members(&table, json_at(documents, i), "fn_number", "fiscal_document_number",
                          "fiscal_document_attribute", "receipt_datetime", "operation", "total",
                          "marker", "finding", NULL);
        table_end_row(&table);
    }
    table_print(&table);
}

static bool show(struct client *client, int64_t id, bool as_json)
{
    char target[64];
    int64_t found;

    TEXT_FORMAT(target, "/v1/reviews?limit=1&after=%" PRId64, id - 1);
    struct json *page = client_get(client, target, "items");
    const struct json *review = json_at(json_get(page, "items"), 0);
    bool is_open = json_integer(json_get(review, "id"), id, id, &found);

    if (is_open)
        (as_json ? print_json : print_review)(review);
    else if (page != NULL)
        (void)print_failure("there is no open review %" PRId64, id);
    json_free(page);
    return is_open;
}

static bool decide(struct client *client, int64_t id, const char *action, const char *comment,
                   bool as_json)
{
    struct client_answer answer = {0};
    struct buffer body = {0};
    char target[64];

    TEXT_FORMAT(target, "/v1/reviews/%" PRId64 "/resolve", id);
    json_open_object(&body, NULL);
    json_put_text(&body, "action", action);
    json_put_text(&body, "comment", comment);
    json_close_object(&body);

    bool is_answered = client_post(client, target, buffer_bytes(&body), 0, &answer);
    if (is_answered && answer.status != 200)
        client_complain(client, &answer);
    else if (is_answered && as_json)
        print_json(answer.json);
    else if (is_answered)
        print_line("review %" PRId64 " is closed: %s", id, action);
    json_free(answer.json);
    buffer_clear(&body);
    return is_answered && answer.status == 200;
}

int review_main(int argc, char **argv)
{
    const char *id_text = NULL, *action = NULL, *comment = NULL;
    const struct flag own[] = {{"action", "ACTION", &action, "one of the review's actions"},
                               {"comment", "TEXT", &comment, "why; it goes on record"},
                               {0}};
    struct client_options options = {0};
    struct client_flags flags = client_flags(&options);
    int64_t id;

    usage_parse(&(struct usage){"review [ID] [OPTIONS]",
                                "Lists the open reviews, shows the evidence of one, or decides it."
                                "\nIt needs an operator's token.",
                                "kvit review 7 --action resume --comment 'a test by the service'",
                                own, flags.table, &id_text},
                argc, argv);
    if ((action == NULL) != (comment == NULL) || (action != NULL && id_text == NULL))
        usage_fail(argv[0], "a decision needs the review's ID, --action and --comment");
    if (id_text == NULL)
        return listing_show(&(struct listing){"/v1/reviews", add_head, add_row}, &options);
    if (!text_to_integer(id_text, 1, INT64_MAX, &id))
        usage_fail(argv[0], "\"%s\" is not a review's ID", id_text);

    struct client *client = client_new(&options, ROLE_OPERATOR, NULL);
    bool as_json = options.json != NULL;
    bool is_done =
        client != NULL &&
        (action == NULL ? show(client, id, as_json) : decide(client, id, action, comment, as_json));
    client_free(client);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
