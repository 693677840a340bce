/* kvit report: counts and sums of the receipts that are done, as a table, JSON or CSV. */
#include <stdlib.h>

#include "base/calendar.h"
#include "cli/commands.h"
#include "cli/listing.h"
#include "cli/print.h"
#include "cli/progress.h"
#include "cli/report_view.h"

struct request {
    const char *by, *pool, *from, *to, *month, *csv;
    struct client_options client;
};

/* Nothing is printed until every page has come, lest a part be taken for the whole. */
struct pages {
    struct report_view view;
    struct buffer items; /* as JSON */
    bool wants_json;
    size_t rows;
};

static void add_grouping(struct buffer *target, struct report_view *view, const char *by)
{
    struct buffer copy = {0};

    buffer_add_text(&copy, by != NULL ? by : "pool,day");
    for (char *rest = (char *)buffer_text(&copy), *word; (word = strsep(&rest, ",")) != NULL;) {
        if (!report_view_group_by(view, word))
            usage_fail("report",
                       "--by takes pool, day or month, drive, operation, and vat or payment, with "
                       "commas between; \"%s\" does not fit",
                       word);
        client_add_parameter(target, "by", word);
    }
    buffer_clear(&copy);
}

static void add_days(struct buffer *target, const struct request *request)
{
    int64_t first_s = 0, last_s = INT64_MAX;
    struct time_text first;

    if (request->month == NULL) {
        first_s = usage_day("report", "from", request->from, first_s);
        last_s = usage_day("report", "to", request->to, last_s);
    } else {
        TEXT_FORMAT(first.text, "%s-01", request->month);
        if (request->from != NULL || request->to != NULL)
            usage_fail("report", "give --month, or --from and --to, and not both");
        if (!calendar_parse(first.text, "%Y-%m-%d", &first_s) || first_s < 0)
            usage_fail("report", "--month takes a month, like 2027-01");
        last_s = (int64_t)(calendar_next_month((int32_t)(first_s / DAY_S)) - 1) * DAY_S;
    }
    if (first_s > last_s)
        usage_fail("report", "--to is before --from");
    client_add_parameter(target, "from", calendar_format(first_s, "%Y-%m-%d").text);
    if (last_s != INT64_MAX)
        client_add_parameter(target, "to", calendar_format(last_s, "%Y-%m-%d").text);
}

static void take_row(void *context, const struct json *row)
{
    struct pages *pages = context;

    if (++pages->rows % 10000 == 0)
        progress_show("reading: %zu rows", pages->rows);
    if (!pages->wants_json) {
        report_view_add(&pages->view, row);
        return;
    }
    print_gather(&pages->items, row);
}

static int show(const struct request *request)
{
    struct pages pages = {{.is_csv = request->csv != NULL},
                          .wants_json = request->client.json != NULL};
    struct buffer target = {0};

    buffer_add_text(&target, "/v1/report");
    add_grouping(&target, &pages.view, request->by);
    add_days(&target, request);
    client_add_parameter(&target, "pool", request->pool);
    report_view_begin(&pages.view);

    struct client *client = client_new(&request->client, ROLE_ANYONE, request->pool);
    bool is_whole =
        client != NULL && listing_follow(client, buffer_text(&target), take_row, &pages);
    progress_clear();
    if (is_whole && pages.wants_json)
        print_items(&pages.items);
    else if (is_whole)
        report_view_print(&pages.view);
    client_free(client);
    report_view_clear(&pages.view);
    buffer_clear(&pages.items);
    buffer_clear(&target);
    return is_whole ? EXIT_SUCCESS : EXIT_FAILURE;
}

int report_main(int argc, char **argv)
{
    struct request request = {0};
    const struct flag own[] = {
        {"by", "LIST", &request.by,
         "pool, day or month, drive, and vat or payment (default: pool,day)"},
        {"from", "DAY", &request.from, "the first day, like 2027-01-01"},
        {"to", "DAY", &request.to, "the last day"},
        {"month", "MONTH", &request.month, "in place of those two, like 2027-01"},
        {"pool", "NAME", &request.pool, "only this pool"},
        {"csv", NULL, &request.csv, "print CSV for a Russian Excel"},
        {0}};
    struct client_flags flags = client_flags(&request.client);

    usage_parse(
        &(struct usage){
            "report [OPTIONS]",
            "Counts and adds up the receipts that are done. Each operation has rows of its own.\n"
            "A receipt's day is the one on its document, by the register's clock.",
            "kvit report --month 2027-01 --by day,vat --csv > january.csv", own, flags.table},
        argc, argv);
    if (request.csv != NULL && request.client.json != NULL)
        usage_fail(argv[0], "give --csv or --json, and not both");
    return show(&request);
}
