#include "cli/report_view.h"

#include <ctype.h>
#include <stdio.h>

#include "base/calendar.h"
#include "cli/print.h"

enum column {
    DAY,
    MONTH,
    POOL,
    DRIVE,
    OPERATION,
    RATE,
    PAYMENT,
    RECEIPTS,
    SUM,
    VAT_SUM,
    NET,
    COLUMN_COUNT
};

static const struct {
    const char *word; /* of --by */
    const char *key, *heading, *russian;
} columns[COLUMN_COUNT] = {
    [DAY] = {"day", "day", "DAY", "День"},
    [MONTH] = {"month", "month", "MONTH", "Месяц"},
    [POOL] = {"pool", "pool", "POOL", "Пул"},
    [DRIVE] = {"drive", "fn_number", "DRIVE", "Накопитель"},
    [OPERATION] = {"operation", "operation", "OPERATION", "Операция"},
    [RATE] = {"vat", "vat", "RATE", "Ставка"},
    [PAYMENT] = {"payment", "payment", "PAYMENT", "Оплата"},
    [RECEIPTS] = {NULL, "receipts", "RECEIPTS", "Чеков"},
    [SUM] = {NULL, "sum", "SUM", "Сумма"},
    [VAT_SUM] = {NULL, "vat_sum", "VAT", "В том числе НДС"},
    [NET] = {NULL, "net", "NET", "Сумма со знаком"},
};

/* A rate starts with a word, or Excel would take 22% for a number and 5/105 for a date. */
static const char *const russian_words[][2] = {
    {"sell", "Приход"},
    {"sell_refund", "Возврат прихода"},
    {"buy", "Расход"},
    {"buy_refund", "Возврат расхода"},
    {"sell_correction", "Коррекция прихода"},
    {"sell_refund_correction", "Коррекция возврата прихода"},
    {"buy_correction", "Коррекция расхода"},
    {"buy_refund_correction", "Коррекция возврата расхода"},
    {"unknown", "Неизвестно"},
    {"unstated", "Не указано"},
    {"none", "Без НДС"},
    {"vat0", "НДС 0%"},
    {"vat5", "НДС 5%"},
    {"vat7", "НДС 7%"},
    {"vat10", "НДС 10%"},
    {"vat20", "НДС 20%"},
    {"vat22", "НДС 22%"},
    {"vat105", "НДС 5/105"},
    {"vat107", "НДС 7/107"},
    {"vat110", "НДС 10/110"},
    {"vat120", "НДС 20/120"},
    {"vat122", "НДС 22/122"},
    {"cash", "Наличными"},
    {"cashless", "Безналичными"},
    {"prepaid", "Зачёт аванса"},
    {"credit", "В кредит"},
    {"barter", "Встречным предоставлением"},
};

static bool has(const struct report_view *view, enum column column)
{
    if (column == VAT_SUM)
        return (view->columns & 1U << PAYMENT) == 0;
    return column == OPERATION || column >= RECEIPTS || (view->columns & 1U << column) != 0;
}

bool report_view_group_by(struct report_view *view, const char *word)
{
    for (enum column column = 0; column < RECEIPTS; column++) {
        if (text_equal(word, columns[column].word)) {
            view->columns |= 1U << column;
            return !(has(view, DAY) && has(view, MONTH)) &&
                   !(has(view, RATE) && has(view, PAYMENT));
        }
    }
    return false;
}

static int64_t figure_of(const struct json *row, enum column column)
{
    int64_t figure = 0;

    (void)!json_decimal(json_get(row, columns[column].key), column == RECEIPTS ? 0 : 2, &figure);
    return figure;
}

/* CSV */

static const char *in_russian(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(russian_words); i++)
        if (text_equal(word, russian_words[i][0]))
            return russian_words[i][1];
    return word;
}

/*
 * Text that does not start with a letter could be a formula, a number or a date to a spreadsheet,
 * quoted or not, so it gets an apostrophe. Nothing in it can end its cell.
 */
static void add_csv_text(struct buffer *out, const char *prefix, const char *text)
{
    unsigned char first = (unsigned char)(prefix[0] != '\0' ? prefix[0] : text[0]);
    bool is_cyrillic = first == 0xD0 || first == 0xD1;

    buffer_format(out, "%s%s", isalpha(first) || is_cyrillic ? "" : "'", prefix);
    for (; *text != '\0'; text++)
        buffer_add_byte(out, strchr(";\",\t\r\n", *text) != NULL ? ' ' : (uint8_t)*text);
}

static void add_csv_cell(struct buffer *out, enum column column, const struct json *row)
{
    const char *text = json_text(json_get(row, columns[column].key));
    int64_t seconds = 0;

    if (column >= RECEIPTS) {
        struct decimal_text figure =
            decimal_format(figure_of(row, column), column == RECEIPTS ? 0 : 2);

        if (column != RECEIPTS)
            *strchr(figure.text, '.') = ',';
        buffer_add_text(out, figure.text);
    } else if (text == NULL) {
        return;
    } else if (column == DAY && calendar_parse(text, "%Y-%m-%d", &seconds)) {
        buffer_add_text(out, calendar_format(seconds, "%d.%m.%Y").text);
    } else if (column == MONTH || column == DRIVE) {
        /* Excel keeps 15 digits of a number, and a drive's has 16. */
        add_csv_text(out, column == DRIVE ? "ФН " : "за ", text);
    } else {
        add_csv_text(out, "", column == POOL ? text : in_russian(text));
    }
    if (column == OPERATION && json_is_true(json_get(row, "reversal")))
        buffer_add_text(out, " (отмена дубля)");
}

static void end_csv_cell(struct buffer *out, enum column column)
{
    buffer_add_text(out, column == NET ? "\r\n" : ";");
}

/* The table */

static void add_operation(struct table *table, const char *name, bool is_reversal)
{
    table_format(table, "%s%s", name != NULL ? name : "", is_reversal ? " (reversal)" : "");
}

static void add_to_table(struct report_view *view, const struct json *row)
{
    const char *name = json_text(json_get(row, "operation"));
    bool is_correction = false, is_reversal = json_is_true(json_get(row, "reversal"));
    enum operation operation = receipt_operation_named(name, &is_correction);

    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        if (column == OPERATION)
            add_operation(&view->table, name, is_reversal);
        else if (has(view, column))
            table_add_json(&view->table, json_get(row, columns[column].key));
    }
    table_end_row(&view->table);
    abacus_add(&view->totals, &(struct abacus_line){{.operation = (uint8_t)operation,
                                                     .is_correction = is_correction,
                                                     .is_reversal = is_reversal},
                                                    {figure_of(row, RECEIPTS), figure_of(row, SUM),
                                                     figure_of(row, VAT_SUM)}});
    (void)__builtin_add_overflow(view->net_kopecks, figure_of(row, NET), &view->net_kopecks);
}

/* A receipt may be in several rows of a split, so their counts do not add up. */
static void print_totals(struct report_view *view)
{
    bool is_split = has(view, RATE) || has(view, PAYMENT);
    struct table table = {0};

    abacus_sort(&view->totals);
    table_head(&table, "IN ALL", "RECEIPTS", "SUM", "VAT", NULL);
    for (size_t i = 0; i < abacus_count(&view->totals); i++) {
        const struct heading *heading = &abacus_lines(&view->totals)[i].heading;
        const struct figures *sums = &abacus_lines(&view->totals)[i].figures;

        add_operation(&table, receipt_operation_name(heading->operation, heading->is_correction),
                      heading->is_reversal);
        table_add(&table, is_split ? NULL : decimal_format(sums->receipts, 0).text);
        table_add(&table, decimal_format(sums->kopecks, 2).text);
        table_add(&table, has(view, VAT_SUM) ? decimal_format(sums->vat_kopecks, 2).text : NULL);
        table_end_row(&table);
    }
    (void)putchar('\n');
    table_print(&table);
    (void)putchar('\n');
    print_line("money in less money out: %s", decimal_format(view->net_kopecks, 2).text);
}

/* Either */

void report_view_begin(struct report_view *view)
{
    buffer_add_text(&view->csv, "\xEF\xBB\xBF");
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        if (has(view, column)) {
            table_add(&view->table, columns[column].heading);
            buffer_add_text(&view->csv, columns[column].russian);
            end_csv_cell(&view->csv, column);
        }
    }
    table_end_row(&view->table);
}

void report_view_add(struct report_view *view, const struct json *row)
{
    if (!view->is_csv)
        add_to_table(view, row);
    for (enum column column = 0; view->is_csv && column < COLUMN_COUNT; column++) {
        if (has(view, column)) {
            add_csv_cell(&view->csv, column, row);
            end_csv_cell(&view->csv, column);
        }
    }
}

void report_view_print(struct report_view *view)
{
    if (view->is_csv) {
        (void)fwrite(view->csv.data, 1, view->csv.size, stdout);
    } else if (abacus_count(&view->totals) == 0) {
        print_line("no receipt was formed on those days");
    } else {
        table_print(&view->table);
        print_totals(view);
    }
}

void report_view_clear(struct report_view *view)
{
    abacus_clear(&view->totals);
    buffer_clear(&view->csv);
    buffer_clear(&view->table.cells);
}
