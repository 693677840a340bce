#include "cli/comparison_view.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/json_write.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/progress.h"
#include "cli/table.h"

enum { TABLE_ROWS = 10000, PROGRESS_STEP = 10000 };

enum verdict { MATCHED, MISSING, EXTRA, DIFFERING, REPEATED, VERDICT_COUNT };

static const char *const verdict_names[VERDICT_COUNT] = {"matched", "missing", "extra", "differing",
                                                         "repeated"};

struct finding {
    enum verdict verdict;
    const char *pool, *external_id;
    const char *differences[3];
    size_t difference_count;
};

struct view {
    const struct comparison *comparison;
    bool wants_json;
    int64_t counts[VERDICT_COUNT], shown;
    struct table table;
    struct buffer line;
};

/* A correction stands for the operation that it corrects. */
static struct finding judge(const struct view *view, const struct collated_pair *pair)
{
    const struct collated_order *order = pair->order;
    const struct collated_receipt *receipt = pair->receipt;
    const struct compared_pool *pools = view->comparison->pools;

    if (order == NULL)
        return (struct finding){EXTRA, pools[receipt->pool].name, receipt->external_id};

    struct finding finding = {pair->first_line != order->line ? REPEATED : MISSING,
                              pools[order->pool].name, order->external_id};
    if (finding.verdict == REPEATED || receipt == NULL)
        return finding;

    bool has_content = receipt->operation != OPERATION_UNKNOWN;
    if (has_content && order->kopecks >= 0 && order->kopecks != receipt->kopecks)
        finding.differences[finding.difference_count++] = "sum";
    if (has_content && order->operation != OPERATION_UNKNOWN &&
        order->operation != receipt->operation)
        finding.differences[finding.difference_count++] = "operation";
    if (receipt->state != STATE_DONE)
        finding.differences[finding.difference_count++] = "state";
    finding.verdict = finding.difference_count > 0 ? DIFFERING : MATCHED;
    return finding;
}

/* JSON */

static void put_content(struct buffer *out, enum operation operation, bool is_correction,
                        int64_t kopecks)
{
    if (operation != OPERATION_UNKNOWN)
        json_put_text(out, "operation", receipt_operation_name(operation, is_correction));
    if (kopecks >= 0)
        json_put_decimal(out, "total", kopecks, 2);
}

static void print_item(struct view *view, const struct collated_pair *pair,
                       const struct finding *finding)
{
    const struct collated_receipt *receipt = pair->receipt;
    struct buffer *out = &view->line;

    out->size = 0;
    json_open_object(out, NULL);
    json_put_text(out, "kind", verdict_names[finding->verdict]);
    json_put_text(out, "pool", finding->pool);
    json_put_text(out, "external_id", finding->external_id);
    if (finding->verdict == DIFFERING) {
        json_open_array(out, "differences");
        for (size_t i = 0; i < finding->difference_count; i++)
            json_put_text(out, NULL, finding->differences[i]);
        json_close_array(out);
    }
    if (finding->verdict == REPEATED)
        json_put_integer(out, "first_line", pair->first_line);
    json_put_optional(out, "similar", pair->likeness);
    if (pair->order != NULL) {
        json_open_object(out, "order");
        json_put_integer(out, "line", pair->order->line);
        put_content(out, pair->order->operation, false, pair->order->kopecks);
        json_close_object(out);
    }
    if (receipt != NULL) {
        json_open_object(out, "receipt");
        json_put_text(out, "id", receipt->id);
        json_put_text(out, "state", state_name(receipt->state));
        put_content(out, receipt->operation, receipt->is_correction, receipt->kopecks);
        json_close_object(out);
    }
    json_close_object(out);
    (void)printf("%s\n%s", view->shown > 0 ? "," : "", buffer_text(out));
}

static void put_period(struct buffer *out, const struct comparison *comparison)
{
    if (comparison->first_day == 0) {
        json_put_text(out, "period", NULL);
        return;
    }
    json_open_object(out, "period");
    json_put_text(out, "from",
                  calendar_format_local(comparison_midnight(comparison->first_day)).text);
    json_put_text(out, "to",
                  calendar_format_local(comparison_midnight(comparison->last_day + 1)).text);
    json_close_object(out);
}

static void print_json_end(struct view *view)
{
    const struct comparison *comparison = view->comparison;
    const struct order_list *list = &comparison->list;
    struct buffer *out = &view->line;

    out->size = 0;
    buffer_add_text(out, "\n]");
    json_put_integer(out, "orders", comparison->orders);
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        json_put_integer(out, verdict_names[verdict], view->counts[verdict]);
    json_put_integer(out, "skipped", list->skipped);
    json_put_integer(out, "in_other_pools", comparison->orders_elsewhere);
    json_open_array(out, "pools");
    for (size_t i = 0; i < comparison->pool_count; i++)
        if (comparison->pools[i].has_orders)
            json_put_text(out, NULL, comparison->pools[i].name);
    json_close_array(out);
    put_period(out, comparison);
    json_open_object(out, "columns");
    for (enum order_field field = 0; field < ORDER_FIELD_COUNT; field++)
        if (list->columns.of[field].number != 0)
            json_put_integer(out, order_field_name(field), (int64_t)list->columns.of[field].number);
    json_close_object(out);
    json_close_object(out);
    print_raw(buffer_bytes(out));
}

/* The table */

static void add_content(struct table *table, enum operation operation, bool is_correction,
                        int64_t kopecks, const char *state)
{
    struct buffer text = {0};

    if (operation != OPERATION_UNKNOWN)
        buffer_format(&text, " %s", receipt_operation_name(operation, is_correction));
    if (kopecks >= 0)
        buffer_format(&text, " %s", decimal_format(kopecks, 2).text);
    if (state != NULL)
        buffer_format(&text, " %s", state);
    table_add(table, buffer_text(&text) + (text.size > 0));
    buffer_clear(&text);
}

static void add_row(struct view *view, const struct collated_pair *pair,
                    const struct finding *finding)
{
    const struct collated_order *order = pair->order;
    const struct collated_receipt *receipt = pair->receipt;
    struct table *table = &view->table;
    struct buffer *note = &view->line;

    if (view->shown % TABLE_ROWS == 0) {
        table_print(table);
        table_head(table, "FINDING", "POOL", "ID", "LINE", "IN THE FILE", "IN KVIT", "NOTE", NULL);
    }
    table_add(table, verdict_names[finding->verdict]);
    table_add(table, finding->pool);
    table_add(table, finding->external_id);
    table_add(table, order != NULL ? decimal_format(order->line, 0).text : NULL);
    if (order != NULL)
        add_content(table, order->operation, false, order->kopecks, NULL);
    else
        table_add(table, NULL);
    if (receipt != NULL)
        add_content(table, receipt->operation, receipt->is_correction, receipt->kopecks,
                    state_name(receipt->state));
    else
        table_add(table, NULL);

    note->size = 0;
    for (size_t i = 0; i < finding->difference_count; i++)
        buffer_format(note, "%s%s", i > 0 ? ", " : "", finding->differences[i]);
    if (finding->verdict == REPEATED)
        buffer_format(note, "first on line %" PRId64, pair->first_line);
    else if (pair->likeness != NULL)
        buffer_format(note, "a spreadsheet may have made it of %s", pair->likeness);
    table_add(table, buffer_text(note));
    table_end_row(table);
}

/* Says how the file was understood, so that a wrong column or period is seen at once. */
static void print_reading(const struct order_list *list, struct buffer *line)
{
    line->size = 0;
    for (enum order_field field = 0; field < ORDER_FIELD_COUNT; field++) {
        const struct order_column *column = &list->columns.of[field];

        if (column->number != 0)
            buffer_format(line, "%s%s in %zu", line->size > 0 ? ", " : "", order_field_name(field),
                          column->number);
        if (column->heading.text[0] != '\0')
            buffer_format(line, " \"%s\"", column->heading.text);
    }
    print_line("columns: %s", buffer_text(line));

    line->size = 0;
    for (int64_t i = 0; i < lesser(list->skipped, SKIPPED_LINES_KEPT); i++)
        buffer_format(line, "%s%" PRId64, i > 0 ? ", " : "", list->skipped_lines[i]);
    if (list->skipped > SKIPPED_LINES_KEPT)
        buffer_format(line, " and %" PRId64 " more", list->skipped - SKIPPED_LINES_KEPT);
    if (list->skipped > 0)
        print_line("lines skipped as totals or headings: %s", buffer_text(line));
}

static void print_table_end(struct view *view)
{
    const struct comparison *comparison = view->comparison;
    struct buffer *line = &view->line;

    table_print(&view->table);
    if (view->shown > 0)
        (void)putchar('\n');
    print_reading(&comparison->list, line);
    if (comparison->orders_elsewhere > 0)
        print_line("orders of other pools, left out: %" PRId64, comparison->orders_elsewhere);

    line->size = 0;
    for (size_t i = 0; i < comparison->pool_count; i++)
        if (comparison->pools[i].has_orders)
            buffer_format(line, "%s%s", line->size > 0 ? ", " : "", comparison->pools[i].name);
    if (comparison->first_day == 0)
        print_line("extra receipts were not looked for in %s: give --from and --to",
                   buffer_text(line));
    else
        print_line("extra receipts: those of %s accepted from %s until %s", buffer_text(line),
                   calendar_format_local(comparison_midnight(comparison->first_day)).text,
                   calendar_format_local(comparison_midnight(comparison->last_day + 1)).text);

    line->size = 0;
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        buffer_format(line, "%s%" PRId64 " %s", verdict > 0 ? ", " : "", view->counts[verdict],
                      verdict_names[verdict]);
    print_line("orders: %" PRId64 "; %s", comparison->orders, buffer_text(line));
}

/* Either */

static void take_pair(void *context, const struct collated_pair *pair)
{
    struct view *view = context;
    struct finding finding = judge(view, pair);

    view->counts[finding.verdict]++;
    if (finding.verdict == MATCHED) {
        if (view->counts[MATCHED] % PROGRESS_STEP == 0 && !view->wants_json)
            progress_show("comparing: %" PRId64 " matched", view->counts[MATCHED]);
        return;
    }
    if (view->shown % TABLE_ROWS == 0)
        progress_clear();
    if (view->wants_json)
        print_item(view, pair, &finding);
    else
        add_row(view, pair, &finding);
    view->shown++;
}

int comparison_show(struct comparison *comparison, bool wants_json)
{
    struct view view = {comparison, wants_json};

    progress_clear();
    if (wants_json && collation_failure(comparison->collation) == NULL)
        (void)fputs("{\"items\":[", stdout);
    collation_visit_pairs(comparison->collation, take_pair, &view);
    progress_clear();

    const char *failure = collation_failure(comparison->collation);
    if (failure == NULL && wants_json)
        print_json_end(&view);
    else if (failure == NULL)
        print_table_end(&view);
    buffer_clear(&view.table.cells);
    buffer_clear(&view.line);
    if (failure != NULL)
        return print_failure(
            "the temporary file has failed: %s; TMPDIR names another folder for it", failure);
    return view.shown > 0 ? EXIT_DIFFERENCES : EXIT_SUCCESS;
}
