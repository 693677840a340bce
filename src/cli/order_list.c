#include "cli/order_list.h"

#include <inttypes.h>

#include "base/decimal.h"

enum row_kind { ROW_EMPTY, ROW_ORDER, ROW_HEADER, ROW_TOTALS, ROW_REMARK };

bool order_list_open(struct order_list *list, FILE *file, struct error *error)
{
    list->sheet = spreadsheet_new(file, list->options.encoding, error);
    return list->sheet != NULL &&
           order_columns_find(list->sheet, list->options.columns, &list->columns, error);
}

void order_list_clear(struct order_list *list)
{
    buffer_clear(&list->id);
    spreadsheet_free(list->sheet);
    list->sheet = NULL;
}

/* NULL if the file has no such column. */
static const char *cell_of(const struct order_list *list, const struct spreadsheet_row *row,
                           enum order_field field)
{
    size_t number = list->columns.of[field].number;

    if (number == 0)
        return NULL;
    return number <= row->count ? row->cells[number - 1] : "";
}

/* Rows that are not orders */

/* "Итого:" and "Total for January" are, and "total-15" is not. */
static bool is_totals_label(const char *cell)
{
    struct spelling plain = spelling_plain(cell);

    plain.text[strcspn(plain.text, " :")] = '\0';
    return spelling_is_among(plain.text, "итого|итог|всего|total|totals|subtotal") ||
           spelling_is_among(spelling_words(cell).text, "общий итог|grand total|сумма|sum");
}

static bool has_the_total(const struct order_list *list, const struct spreadsheet_row *row)
{
    const char *sum = cell_of(list, row, ORDER_SUM);
    int64_t kopecks = 0;

    return sum != NULL && list->orders > 1 &&
           spelling_read_sum(sum, list->options.decimal_mark, &kopecks) == NULL &&
           kopecks == list->sum_kopecks;
}

static bool repeats_header(const struct order_list *list, const struct spreadsheet_row *row)
{
    for (enum order_field field = 0; field < ORDER_FIELD_COUNT; field++) {
        const char *cell = cell_of(list, row, field);

        if (cell != NULL && !text_equal(cell, list->columns.of[field].heading.text))
            return false;
    }
    return true;
}

/* Russian forms have a row 1, 2, 3 under their header. */
static bool numbers_columns(const struct order_list *list, const struct spreadsheet_row *row)
{
    size_t count = 0;

    while (count < row->count &&
           text_equal(row->cells[count], decimal_format((int64_t)count + 1, 0).text))
        count++;
    return list->orders == 0 && count > 2 && (count == row->count || row->cells[count][0] == '\0');
}

static enum row_kind kind_of(const struct order_list *list, const struct spreadsheet_row *row)
{
    const char *id = cell_of(list, row, ORDER_ID), *first = NULL;

    for (size_t i = 0; i < row->count && first == NULL; i++)
        if (row->cells[i][0] != '\0')
            first = row->cells[i];
    if (first == NULL)
        return ROW_EMPTY;
    if (list->columns.header_line != 0 && (repeats_header(list, row) || numbers_columns(list, row)))
        return ROW_HEADER;

    /* One sign is not enough: a buyer may be called Total, and an order may lack its id. */
    bool has_label = is_totals_label(first), has_id = id[0] != '\0' && !is_totals_label(id);
    if (has_label ? !has_id || has_the_total(list, row)
                  : !has_id && (id[0] != '\0' || has_the_total(list, row)))
        return ROW_TOTALS;

    const char *sum = cell_of(list, row, ORDER_SUM);
    return list->follows_totals && text_equal(sum, "") ? ROW_REMARK : ROW_ORDER;
}

static void skip(struct order_list *list, int64_t line)
{
    if (list->skipped < SKIPPED_LINES_KEPT)
        list->skipped_lines[list->skipped] = line;
    list->skipped++;
}

/* Orders. Each reader returns NULL, or what is wrong with its cell. */

static const char *read_id(struct order_list *list, const char *cell, struct listed_order *order)
{
    size_t size = strlen(cell);

    /* Exports write ="007", so that a spreadsheet keeps the zeros. */
    bool is_wrapped = size > 3 && cell[0] == '=' && cell[1] == '"' && cell[size - 1] == '"';
    list->id.size = 0;
    buffer_add(&list->id, is_wrapped ? cell + 2 : cell, is_wrapped ? size - 3 : size);
    order->id = buffer_text(&list->id);
    if (spelling_is_scientific(cell))
        return "is a number that a spreadsheet has rounded; export the list anew, and keep the "
               "column as text";
    return text_length(order->id) > ORDER_ID_LENGTH_MAX ? "is longer than 128 characters" : NULL;
}

static const char *read_sum(struct order_list *list, const char *cell, struct listed_order *order)
{
    return spelling_read_sum(cell, list->options.decimal_mark, &order->kopecks);
}

static const char *read_operation(struct order_list *list, const char *cell,
                                  struct listed_order *order)
{
    (void)list;
    order->operation = spelling_read_operation(cell);
    if (order->operation != OPERATION_UNKNOWN)
        return NULL;
    return "is not sell, refund, приход, возврат or the like; if the column tells something else, "
           "give --operation-column none";
}

static const char *read_date(struct order_list *list, const char *cell, struct listed_order *order)
{
    return spelling_read_day(cell, list->options.date_order, &order->day);
}

static const char *read_pool(struct order_list *list, const char *cell, struct listed_order *order)
{
    (void)list;
    order->pool = cell;
    return NULL;
}

static bool read_cells(struct order_list *list, const struct spreadsheet_row *row,
                       struct listed_order *order, struct error *error)
{
    static const char *(*const readers[ORDER_FIELD_COUNT])(struct order_list *, const char *,
                                                           struct listed_order *) = {
        read_id, read_sum, read_operation, read_date, read_pool};

    for (enum order_field field = 0; field < ORDER_FIELD_COUNT; field++) {
        const char *cell = cell_of(list, row, field), *name = order_field_name(field);
        bool may_be_empty = field == ORDER_OPERATION || field == ORDER_DATE;

        if (cell == NULL || (cell[0] == '\0' && may_be_empty))
            continue;
        if (cell[0] == '\0')
            return FAIL(error, "line %" PRId64 ": the %s is empty", row->line, name);

        const char *fault = readers[field](list, cell, order);
        if (fault != NULL) {
            char quoted[64];

            TEXT_COPY(quoted, cell);
            return FAIL(error, "line %" PRId64 ": the %s \"%s\" %s", row->line, name, quoted,
                        fault);
        }
    }
    return true;
}

/* With commas between cells even an empty spare one may come of a bare 150,50. */
static bool check_width(const struct order_list *list, const struct spreadsheet_row *row,
                        struct error *error)
{
    for (size_t i = list->columns.count; i < row->count; i++)
        if (row->cells[i][0] != '\0' || list->columns.delimiter == ',')
            return FAIL(error,
                        "line %" PRId64 " has %zu cells where the first has %zu; a cell with the "
                        "delimiter in it, like \"150,50\" among commas, must be in quotes",
                        row->line, row->count, list->columns.count);
    return true;
}

static bool read_order(struct order_list *list, const struct spreadsheet_row *row,
                       struct listed_order *order, struct error *error)
{
    bool has_sums = list->columns.of[ORDER_SUM].number != 0;
    enum operation usual = list->options.operation;

    /* A list without sums says nothing of what its ids are. */
    if (!list->options.has_operation)
        usual = has_sums ? OPERATION_SELL : OPERATION_UNKNOWN;
    *order = (struct listed_order){row->line};
    if (!check_width(list, row, error) || !read_cells(list, row, order, error))
        return false;
    list->orders++;
    (void)__builtin_add_overflow(list->sum_kopecks, order->kopecks, &list->sum_kopecks);
    if (order->kopecks < 0 && order->operation == OPERATION_SELL)
        return FAIL(error, "line %" PRId64 ": a sale has a negative sum; is it a refund?",
                    row->line);
    if (order->operation == OPERATION_UNKNOWN && usual != OPERATION_UNKNOWN)
        order->operation =
            order->kopecks < 0 && usual == OPERATION_SELL ? OPERATION_SELL_REFUND : usual;
    if (!has_sums)
        order->kopecks = -1;
    else if (order->kopecks < 0)
        order->kopecks = -order->kopecks;
    return true;
}

enum order_result order_list_next(struct order_list *list, struct listed_order *order,
                                  struct error *error)
{
    struct spreadsheet_row row;
    enum spreadsheet_result result;

    while ((result = spreadsheet_next(list->sheet, &row, error)) == SPREADSHEET_ROW) {
        if (row.line > ORDER_LINES_MAX) {
            TEXT_FORMAT(error->text, "it has more than %d lines; split it", ORDER_LINES_MAX);
            return ORDER_BROKEN;
        }

        enum row_kind kind = kind_of(list, &row);
        if (kind == ROW_ORDER && list->unless_last.text[0] != '\0') {
            *error = list->unless_last;
            return ORDER_BROKEN;
        }
        if (kind == ROW_ORDER) {
            list->follows_totals = false;
            return read_order(list, &row, order, error) ? ORDER_READ : ORDER_FAULTY;
        }
        if (kind == ROW_REMARK && list->unless_last.text[0] == '\0')
            TEXT_FORMAT(list->unless_last.text, "line %" PRId64 ": the sum is empty", row.line);
        if (kind != ROW_EMPTY)
            skip(list, row.line);
        list->follows_totals |= kind == ROW_TOTALS;
    }
    return result == SPREADSHEET_END ? ORDER_END : ORDER_BROKEN;
}
