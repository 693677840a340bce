#include "cli/order_columns.h"

#include <inttypes.h>

enum { RANK_COUNT = 3, NO_RANK = RANK_COUNT };

/* Of two headings the one of the earlier rank wins. № alone numbers the rows, and is not an id. */
static const struct {
    const char *name;
    const char *headings[RANK_COUNT];
} fields[ORDER_FIELD_COUNT] = {
    [ORDER_ID] = {"id",
                  {"external id|externalid|внешний id|внешний идентификатор|внешний номер",
                   "order|order id|orderid|order number|order no|заказ|заказ №|номер заказа|"
                   "№ заказа|n заказа|id заказа|ид заказа|код заказа|идентификатор заказа",
                   "id|number|номер|ид|идентификатор|номер документа"}},
    [ORDER_SUM] = {"sum",
                   {"receipt total|сумма чека",
                    "sum|total|amount|order total|order amount|order sum|total amount|total price|"
                    "grand total|сумма|итого|всего|сумма заказа|сумма оплаты|сумма платежа|"
                    "сумма операции|сумма с ндс|сумма документа|общая сумма|итоговая сумма",
                    "стоимость|стоимость заказа|к оплате|оплачено"}},
    [ORDER_OPERATION] = {"operation",
                         {"operation|operation type|операция|тип операции|вид операции|"
                          "признак расчета",
                          "type|тип|тип чека", ""}},
    [ORDER_DATE] = {"date",
                    {"paid at|payment date|дата оплаты|дата платежа|дата чека",
                     "date|day|datetime|date time|date and time|дата|день|дата и время|дата время|"
                     "дата операции",
                     "order date|created|created at|дата заказа|дата создания|дата документа"}},
    [ORDER_POOL] = {"pool", {"pool|пул|group code|код группы", "", ""}},
};

struct search {
    struct spreadsheet *sheet;
    const char *const *named;
    struct order_columns *columns;
    struct error *error;
    enum { CLUE_NONE, CLUE_MALFORMED, CLUE_HALF_HEADER } clue; /* the best that `error` has had */
    bool has_delimiter;                                        /* any of them, in any row so far */
    bool is_bare; /* it looks for a list of ids and nothing else */
};

enum outcome { FOUND, NOT_FOUND, REFUSED };

const char *order_field_name(enum order_field field)
{
    return fields[field].name;
}

static size_t number_of(const char *named)
{
    int64_t number = 0;

    return named != NULL && text_to_integer(named, 1, INT32_MAX, &number) ? (size_t)number : 0;
}

static bool goes_by_heading(const char *named)
{
    return number_of(named) == 0 && !text_equal(named, "none");
}

static struct spelling without_currency(struct spelling words)
{
    for (char *space = strchr(words.text, ' '); space != NULL; space = strchr(space + 1, ' '))
        if (spelling_is_among(space + 1, "руб|р|в руб|в рублях|рублей|rub|rur|in rub"))
            *space = '\0';
    return words;
}

static int rank_of(const char *cell, enum order_field field, const char *named)
{
    struct spelling words = spelling_words(cell);
    int rank = 0;

    if (named != NULL) {
        bool has_words = words.text[0] != '\0' && !text_equal(words.text, "?");

        return text_equal(cell, named) ||
                       (has_words && text_equal(words.text, spelling_words(named).text))
                   ? 0
                   : NO_RANK;
    }
    words = without_currency(words);
    while (rank < NO_RANK && !spelling_is_among(words.text, fields[field].headings[rank]))
        rank++;
    return rank;
}

/* The column's number or 0, and in `*rival` that of another that fits as well. */
static size_t find_column(const struct spreadsheet_row *row, enum order_field field,
                          const char *named, size_t *rival)
{
    size_t found = 0;
    int best = NO_RANK;

    *rival = 0;
    if (!goes_by_heading(named))
        return number_of(named) <= row->count ? number_of(named) : 0;
    for (size_t i = 0; i < row->count; i++) {
        int rank = rank_of(row->cells[i], field, named);

        if (rank < best) {
            best = rank;
            found = i + 1;
            *rival = 0;
        } else if (rank == best && rank != NO_RANK) {
            *rival = i + 1;
        }
    }
    return found;
}

static bool lacks(const struct search *search, enum order_field field)
{
    const char *named = search->named[field];

    return search->columns->of[field].number == 0 && !text_equal(named, "none") &&
           (named != NULL || field == ORDER_ID || (field == ORDER_SUM && !search->is_bare));
}

static void say_lacking(struct search *search, enum order_field field, int64_t line)
{
    const char *named = search->named[field], *name = fields[field].name;

    if (named != NULL)
        TEXT_FORMAT(search->error->text, "line %" PRId64 " has no column \"%s\" for --%s-column",
                    line, named, name);
    else
        TEXT_FORMAT(search->error->text,
                    "line %" PRId64 " looks like the header, but no column is known as the %s; "
                    "name it with --%s-column%s",
                    line, name, name, field == ORDER_ID ? "" : ", or give --sum-column none");
}

static bool check_columns(struct search *search, const struct spreadsheet_row *row,
                          const size_t *rivals)
{
    struct order_column *of = search->columns->of;

    for (enum order_field field = 0; field < ORDER_FIELD_COUNT; field++) {
        if (lacks(search, field)) {
            say_lacking(search, field, row->line);
            return false;
        }
        if (rivals[field] != 0)
            return FAIL(search->error,
                        "line %" PRId64 ": column %zu, \"%s\", and column %zu, \"%s\", may each be "
                        "the %s; choose with --%s-column",
                        row->line, of[field].number, row->cells[of[field].number - 1],
                        rivals[field], row->cells[rivals[field] - 1], fields[field].name,
                        fields[field].name);
        if (of[field].number != 0)
            TEXT_COPY(of[field].heading.text, row->cells[of[field].number - 1]);
    }
    return true;
}

static enum outcome try_header(struct search *search, const struct spreadsheet_row *row)
{
    size_t rivals[ORDER_FIELD_COUNT];

    search->has_delimiter |= row->count > 1;
    for (enum order_field field = 0; field < ORDER_FIELD_COUNT; field++)
        search->columns->of[field].number =
            find_column(row, field, search->named[field], &rivals[field]);

    bool lacks_id = lacks(search, ORDER_ID), lacks_sum = lacks(search, ORDER_SUM);
    if (!lacks_id && !lacks_sum) {
        search->columns->header_line = row->line;
        search->columns->count = row->count;
        return check_columns(search, row, rivals) ? FOUND : REFUSED;
    }
    if (lacks_id != lacks_sum && search->clue < CLUE_HALF_HEADER &&
        goes_by_heading(search->named[lacks_id ? ORDER_SUM : ORDER_ID])) {
        search->clue = CLUE_HALF_HEADER;
        say_lacking(search, lacks_id ? ORDER_ID : ORDER_SUM, row->line);
    }
    return NOT_FOUND;
}

/* Without a header. The last delimiter that is tried need not be in the row at all. */
static enum outcome try_first_row(struct search *search, const struct spreadsheet_row *row,
                                  bool is_last)
{
    struct order_columns *columns = search->columns;

    if (row->count < 2 && !is_last)
        return NOT_FOUND;
    columns->count = row->count;
    for (enum order_field field = 0; field < ORDER_FIELD_COUNT; field++) {
        size_t number = number_of(search->named[field]);

        columns->of[field].number = number <= row->count ? number : 0;
        if (lacks(search, field)) {
            say_lacking(search, field, row->line);
            return REFUSED;
        }
    }
    spreadsheet_restart(search->sheet, columns->delimiter);
    return FOUND;
}

static enum outcome try_delimiter(struct search *search, char delimiter, bool is_last)
{
    bool has_header =
        goes_by_heading(search->named[ORDER_ID]) || goes_by_heading(search->named[ORDER_SUM]);
    struct spreadsheet_row row = {0};
    struct error error;

    *search->columns = (struct order_columns){delimiter};
    spreadsheet_restart(search->sheet, delimiter);
    while (row.line < HEADER_LINE_MAX) {
        enum spreadsheet_result result = spreadsheet_next(search->sheet, &row, &error);

        if (result == SPREADSHEET_UNREADABLE ||
            (result == SPREADSHEET_MALFORMED && search->clue == CLUE_NONE && is_last)) {
            *search->error = error;
            search->clue = CLUE_MALFORMED;
        }
        if (result != SPREADSHEET_ROW)
            return result == SPREADSHEET_UNREADABLE ? REFUSED : NOT_FOUND;
        if (!has_header && row.count > 0)
            return try_first_row(search, &row, is_last);

        enum outcome outcome = has_header ? try_header(search, &row) : NOT_FOUND;
        if (outcome != NOT_FOUND)
            return outcome;
    }
    return NOT_FOUND;
}

bool order_columns_find(struct spreadsheet *sheet, const char *const named[ORDER_FIELD_COUNT],
                        struct order_columns *columns, struct error *error)
{
    const char declared[] = {spreadsheet_declared(sheet), '\0'};
    struct search search = {sheet, named, columns, error};
    enum outcome outcome = NOT_FOUND;

    /* The comma comes late, as it is also found inside sums and headings. */
    for (const char *each = declared[0] != '\0' ? declared : "\t;|,";
         outcome == NOT_FOUND && *each != '\0'; each++)
        outcome = try_delimiter(&search, *each, each[1] == '\0');
    search.is_bare =
        outcome == NOT_FOUND && search.clue == CLUE_HALF_HEADER && !search.has_delimiter;
    if (search.is_bare)
        outcome = try_delimiter(&search, columns->delimiter, true);
    spreadsheet_settle(sheet);
    if (outcome == NOT_FOUND && search.clue == CLUE_NONE)
        return FAIL(error,
                    "none of its first %d lines is a header with an id and a sum, like \"Номер "
                    "заказа;Сумма\"; name the columns with --id-column and --sum-column, by their "
                    "numbers if there is no header",
                    HEADER_LINE_MAX);
    return outcome == FOUND;
}
