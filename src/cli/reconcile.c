/* kvit reconcile: a shop's own list of orders against the receipts. */
#include <errno.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/comparison_view.h"
#include "cli/print.h"

/* The flags that are not kept as they are given. */
struct words {
    const char *from, *to, *operation, *decimal, *date_order;
};

/* 0 if the flag is absent, and else 1 or 2. */
static int choose(const char *flag, const char *text, const char *first, const char *second)
{
    if (text != NULL && !text_equal(text, first) && !text_equal(text, second))
        usage_fail("reconcile", "--%s takes %s or %s", flag, first, second);
    return text == NULL ? 0 : 1 + text_equal(text, second);
}

/* 0 only if the flag is absent. */
static int32_t day_of(const char *flag, const char *text)
{
    return text == NULL ? 0 : (int32_t)greater(usage_day("reconcile", flag, text, 0) / DAY_S, 1);
}

static void take_words(struct comparison *comparison, const struct words *words)
{
    struct order_list_options *options = &comparison->list.options;
    const char **columns = options->columns;

    comparison->first_day = day_of("from", words->from);
    comparison->last_day = day_of("to", words->to);
    if (words->to != NULL && comparison->first_day > comparison->last_day)
        usage_fail("reconcile", "--to is before --from");
    if (words->from != NULL && words->to != NULL)
        columns[ORDER_DATE] = "none";
    if (text_equal(columns[ORDER_ID], "none"))
        usage_fail("reconcile", "--id-column cannot be none");
    options->decimal_mark = "\0,."[choose("decimal", words->decimal, "comma", "point")];
    options->date_order = (enum date_order)choose("date-order", words->date_order, "dmy", "mdy");

    options->has_operation = words->operation != NULL;
    if (!options->has_operation)
        return;
    options->operation = spelling_read_operation(words->operation);
    if (options->operation == OPERATION_UNKNOWN && !text_equal(words->operation, "any"))
        usage_fail("reconcile", "--operation takes sell, sell_refund, buy, buy_refund or any");
}

static int compare(struct comparison *comparison, const struct client_options *options)
{
    FILE *file = text_equal(comparison->path, "-") ? stdin : fopen(comparison->path, "rbe");
    int status = EXIT_FAILURE;
    struct error error;

    if (file == NULL)
        return print_failure("%s: %s", comparison->path, strerror(errno));
    if (order_list_open(&comparison->list, file, &error))
        comparison->client = client_new(options, ROLE_ANYONE, comparison->pool);
    else
        (void)print_failure("%s: %s", comparison->path, error.text);
    if (comparison->client != NULL && comparison_make(comparison))
        status = comparison_show(comparison, options->json != NULL);
    comparison_clear(comparison);
    (void)fclose(file);
    return status;
}

int reconcile_main(int argc, char **argv)
{
    struct comparison comparison = {0};
    struct words words = {0};
    const char **columns = comparison.list.options.columns;
    const struct flag own[] = {
        {"pool", "NAME", &comparison.pool,
         "the orders' pool (default: the one that has their ids)"},
        {"from", "DAY", &words.from, "look for extra receipts from this day (default: the file's)"},
        {"to", "DAY", &words.to, "through this day; days are of this machine's zone, or of TZ"},
        {"encoding", "NAME", &comparison.list.options.encoding, "like CP1251 (default: UTF-8)"},
        {"id-column", "COLUMN", &columns[ORDER_ID],
         "the heading or the number of the external ids"},
        {"sum-column", "COLUMN", &columns[ORDER_SUM], "likewise of the sums, or none"},
        {"operation-column", "COLUMN", &columns[ORDER_OPERATION], "likewise of the operations"},
        {"date-column", "COLUMN", &columns[ORDER_DATE], "likewise of the dates"},
        {"pool-column", "COLUMN", &columns[ORDER_POOL], "likewise of the pools"},
        {"operation", "NAME", &words.operation,
         "of rows that name none, or any (default: sell, and a refund if negative)"},
        {"decimal", "MARK", &words.decimal, "comma or point, for sums like 1,234"},
        {"date-order", "ORDER", &words.date_order, "dmy or mdy, for dates like 01/02/2027"},
        {0}};
    struct client_options options = {0};
    struct client_flags flags = client_flags(&options);

    usage_parse(
        &(struct usage){
            "reconcile FILE [OPTIONS]",
            "Compares a shop's list of orders with the receipts, and names each id that is\n"
            "missing, extra, differing or repeated. FILE is CSV with a column of ids and one of\n"
            "sums, or - for standard input. The exit status is 3 if there are differences.",
            "kvit reconcile orders.csv --encoding CP1251 --from 2027-01-01 --to 2027-01-31", own,
            flags.table, &comparison.path},
        argc, argv);
    if (comparison.path == NULL)
        usage_fail(argv[0], "name the file of orders");
    take_words(&comparison, &words);
    return compare(&comparison, &options);
}
