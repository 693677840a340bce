/* kvit review: what needs a person, and that person's decision. */
#include <stdio.h>
#include <stdlib.h>

#include "base/json_write.h"
#include "base/memory.h"
#include "cli/bulk.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/review_view.h"

struct request {
    const char *command;
    const char **ids; /* ending with NULL */
    size_t id_count;
    const char *kind, *owner, *slot, *subject, *overdue, *closed, *inn;
    const char *action, *comment, *assignee, *unassign;
    const char *serial, *time;
    int64_t version, document, sign;
    struct client_options options;

    struct buffer target; /* of the list that the filters give */
    bool has_filter;
};

static void add_filter(struct request *request, const char *key, const char *value)
{
    client_add_parameter(&request->target, key, value);
    request->has_filter |= value != NULL;
}

static struct decimal_text id_of(const struct json *review)
{
    int64_t id;

    return decimal_format(json_integer(json_get(review, "id"), 1, INT64_MAX, &id) ? id : 0, 0);
}

/* Showing */

static void add_record(void *context, const struct json *record)
{
    struct listing trail = review_view_trail(NULL);
    struct table *table = context;

    if (table->cells.size == 0) {
        (void)putchar('\n');
        trail.add_head(table);
    }
    trail.add_row(table, record);
}

static bool show(struct client *client, const struct request *request)
{
    struct table trail = {0};
    char target[64];

    TEXT_FORMAT(target, "/v1/reviews/%s", request->ids[0]);

    struct json *review = client_get(client, target, "actions");
    bool is_shown = review != NULL;
    if (is_shown && request->options.json != NULL) {
        print_json(review);
    } else if (is_shown) {
        review_view_print(review);
        TEXT_FORMAT(target, "/v1/audit?review=%s", request->ids[0]);
        is_shown = listing_visit(client, target, add_record, &trail);
        table_print(&trail);
    }
    json_free(review);
    return is_shown;
}

/* Deciding */

static void tell(const struct json *review, const char *action)
{
    const char *owner = json_text(json_get(review, "owner"));
    const char *detail = json_text(json_get(json_get(review, "evidence"), "detail"));

    if (action == NULL)
        print_line("review %s is assigned to %s", id_of(review).text, owner ? owner : "nobody");
    else if (json_get(review, "closed_at") != NULL)
        print_line("review %s is closed: %s", id_of(review).text, action);
    else
        print_line("review %s stays open: %s", id_of(review).text, detail ? detail : action);
}

static void write_decision(struct buffer *body, const struct request *request)
{
    json_put_text(body, "action", request->action);
    if (request->version != 0)
        json_put_integer(body, "version", request->version);
    if (request->document == 0)
        return;
    json_open_object(body, "document");
    json_put_integer(body, "fiscal_document_number", request->document);
    json_put_optional(body, "fn_number", request->serial);
    if (request->sign != 0)
        json_put_integer(body, "fiscal_document_attribute", request->sign);
    json_put_optional(body, "receipt_datetime", request->time);
    json_close_object(body);
}

/* Takes the action, or without one assigns it. */
static bool decide_one(struct client *client, const struct request *request, const char *id)
{
    struct buffer body = {0};
    char target[64];

    TEXT_FORMAT(target, "/v1/reviews/%s/%s", id, request->action != NULL ? "resolve" : "assign");
    json_open_object(&body, NULL);
    json_put_optional(&body, "comment", request->comment);
    if (request->action != NULL)
        write_decision(&body, request);
    else
        json_put_text(&body, "owner", request->assignee);
    json_close_object(&body);

    struct json *review = client_demand(client, "POST", target, buffer_bytes(&body));
    buffer_clear(&body);
    if (review == NULL)
        return false;
    if (request->options.json != NULL)
        print_json(review);
    else
        tell(review, request->action);
    json_free(review);
    return true;
}

struct pick {
    struct decimal_text id;
    int64_t version; /* 0 for any */
};

/* One found by a filter is decided only as it was found. */
static void choose(void *chosen, const struct json *review)
{
    struct pick pick = {id_of(review)};

    if (json_integer(json_get(review, "version"), 1, INT64_MAX, &pick.version))
        buffer_add(chosen, &pick, sizeof pick);
}

static bool resolve_all(struct client *client, const struct request *request,
                        const struct pick *chosen, size_t count)
{
    struct bulk bulk = {"/v1/reviews/resolve", "reviews",        "review",
                        request->action,       request->comment, tell};

    for (size_t i = 0; i < count; i++) {
        struct buffer json = {0};

        json_open_object(&json, NULL);
        json_put_raw(&json, "id", bytes_of_text(chosen[i].id.text));
        if (chosen[i].version != 0)
            json_put_integer(&json, "version", chosen[i].version);
        json_close_object(&json);
        bulk_add(&bulk, chosen[i].id.text, &json);
    }

    bool is_done = bulk_send(&bulk, client, request->options.json != NULL);
    bulk_clear(&bulk);
    return is_done;
}

static int64_t read_id(const char *command, const char *text)
{
    int64_t id;

    if (!text_to_integer(text, 1, INT64_MAX, &id))
        usage_fail(command, "\"%s\" is not a review's ID", text);
    return id;
}

static bool decide_many(struct client *client, struct request *request)
{
    struct buffer list = {0};
    bool is_listed =
        !request->has_filter || listing_visit(client, buffer_text(&request->target), choose, &list);
    bool is_done = is_listed;

    for (size_t i = 0; i < request->id_count; i++) {
        struct pick named = {decimal_format(read_id(request->command, request->ids[i]), 0)};

        buffer_add(&list, &named, sizeof named);
    }

    const struct pick *chosen = BUFFER_ITEMS(&list, struct pick);
    size_t count = BUFFER_COUNT(&list, struct pick);
    if (is_listed && count == 0 && request->options.json == NULL)
        print_line("no open review matches");
    else if (is_listed && request->action != NULL)
        is_done = resolve_all(client, request, chosen, count);
    else
        for (size_t i = 0; is_listed && i < count; i++)
            is_done &= decide_one(client, request, chosen[i].id.text);
    buffer_clear(&list);
    return is_done;
}

/* The arguments */

static bool is_decision(const struct request *request)
{
    return request->action != NULL || request->assignee != NULL || request->unassign != NULL;
}

static bool names_document(const struct request *request)
{
    return request->document != 0 || request->sign != 0 || request->serial != NULL ||
           request->time != NULL;
}

static void check(const struct request *request)
{
    const char *command = request->command;
    bool confirms = text_equal(request->action, "confirm");

    for (size_t i = 0; i < request->id_count; i++)
        (void)read_id(command, request->ids[i]);
    if (request->inn != NULL)
        usage_fail(command, "--inn goes with `kvit review unclaimed`");
    if (request->id_count > 0 && request->has_filter)
        usage_fail(command, "give reviews' IDs or a filter, not both");
    if ((request->action != NULL) + (request->assignee != NULL) + (request->unassign != NULL) > 1)
        usage_fail(command, "give one of --action, --assign and --unassign");
    if (request->action != NULL ? request->comment == NULL
                                : request->comment != NULL && !is_decision(request))
        usage_fail(command, "a decision needs --action and --comment");
    if (is_decision(request) && (request->closed || (!request->id_count && !request->has_filter)))
        usage_fail(command, "say which open reviews: by their IDs, or by a filter such as --kind");
    if (!is_decision(request) && request->id_count > 1)
        usage_fail(command, "one review is shown at a time");
    if (confirms ? request->document == 0 : names_document(request))
        usage_fail(command, "--action confirm and --document go together");
    if ((confirms || request->version != 0) && (request->id_count != 1 || !request->action))
        usage_fail(command, "--document and --version go with --action on one review");
}

static int run_reviews(struct request *request)
{
    check(request);
    if (request->id_count == 0 && !is_decision(request)) {
        struct listing listing = review_view_reviews(buffer_text(&request->target));

        return listing_show(&listing, &request->options);
    }

    struct client *client = client_new(&request->options, ROLE_OPERATOR, NULL);
    bool is_done = false;
    if (client != NULL && request->id_count != 1)
        is_done = decide_many(client, request);
    else if (client != NULL)
        is_done = is_decision(request) ? decide_one(client, request, request->ids[0])
                                       : show(client, request);
    client_free(client);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* audit [ID], or unclaimed [--inn INN] */
static int run_list(struct request *request, bool is_audit)
{
    if (request->has_filter || is_decision(request) || request->id_count > (is_audit ? 2U : 1U) ||
        (is_audit && request->inn != NULL))
        usage_fail(request->command, "%s takes only %s", request->ids[0],
                   is_audit ? "a review's ID" : "--inn");
    if (request->ids[1] != NULL)
        (void)read_id(request->command, request->ids[1]);
    request->target.size = 0;
    buffer_format(&request->target, "/v1/%s", request->ids[0]);
    add_filter(request, "review", request->ids[1]);
    add_filter(request, "inn", request->inn);

    struct listing listing =
        (is_audit ? review_view_trail : review_view_documents)(buffer_text(&request->target));
    return listing_show(&listing, &request->options);
}

static void parse(struct request *request, int argc, char **argv)
{
    const struct flag own[] = {
        {"kind", "KIND", &request->kind, "filter: of this kind, such as poison"},
        {"slot", "NAME", &request->slot, "filter: about this slot"},
        {"subject", "NAME", &request->subject, "filter: about this device, pool or other thing"},
        {"owner", "NAME", &request->owner, "filter: assigned to this operator"},
        {"overdue", NULL, &request->overdue, "filter: open for longer than overdue_ms"},
        {"closed", NULL, &request->closed, "list the closed ones instead"},
        {"action", "ACTION", &request->action, "take this action on each review named or found"},
        {"comment", "TEXT", &request->comment, "why; it goes on record"},
        {"version", "N", NULL, "act only if the review is still as you saw it", &request->version},
        {"document", "N", NULL, "to confirm: the document's number", &request->document},
        {"drive", "SERIAL", &request->serial, "to confirm: its drive, if two have that number"},
        {"sign", "N", NULL, "to confirm after a write-off: its fiscal sign", &request->sign},
        {"time", "TIME", &request->time, "likewise its time, as 2027-01-02T12:00:00"},
        {"assign", "NAME", &request->assignee, "make this operator the owner"},
        {"unassign", NULL, &request->unassign, "leave it without an owner"},
        {"inn", "INN", &request->inn, "with unclaimed: only this seller's"},
        {0}};
    struct client_flags flags = client_flags(&request->options);

    usage_parse(
        &(struct usage){
            "review [ID...] [OPTIONS]\n"
            "       kvit review audit [ID]\n"
            "       kvit review unclaimed",
            "Lists the open reviews, shows one with its evidence and actions, or decides those\n"
            "that are named or that a filter finds. `audit` lists what operators have done, and\n"
            "`unclaimed` the documents that a restored store has forgotten.\n"
            "It needs an operator's token.",
            "kvit review 7 --action confirm --document 42 --comment 'the OFD has it'\n"
            "  kvit review --kind poison --action retry --comment 'the register is mended'",
            own, flags.table, request->ids, (size_t)argc},
        argc, argv);
    while (request->ids[request->id_count] != NULL)
        request->id_count++;
}

int review_main(int argc, char **argv)
{
    struct request request = {argv[0], memory_new((size_t)argc + 1, sizeof(const char *))};

    parse(&request, argc, argv);
    buffer_add_text(&request.target, "/v1/reviews");
    add_filter(&request, "kind", request.kind);
    add_filter(&request, "slot", request.slot);
    add_filter(&request, "subject", request.subject);
    add_filter(&request, "owner", request.owner);
    add_filter(&request, "overdue", request.overdue != NULL ? "true" : NULL);
    add_filter(&request, "state", request.closed != NULL ? "closed" : NULL);

    bool is_audit = text_equal(request.ids[0], "audit");
    int status = is_audit || text_equal(request.ids[0], "unclaimed") ? run_list(&request, is_audit)
                                                                     : run_reviews(&request);
    buffer_clear(&request.target);
    free(request.ids);
    return status;
}
