#include "cli/table.h"

#include <stdio.h>

#include "base/arena.h"
#include "base/calendar.h"

enum { GAP = 2, WIDTH_MAX = 48 }; /* a wider cell shifts only its own row */

void table_add(struct table *table, const char *text)
{
    size_t start = table->cells.size;

    CHECK(table->column < TABLE_COLUMNS_MAX);
    text_add_printable(&table->cells, text == NULL || text[0] == '\0' ? "-" : text);

    size_t width = text_length(buffer_text(&table->cells) + start);
    if (width > table->widths[table->column] && width <= WIDTH_MAX)
        table->widths[table->column] = width;
    table->column++;
    buffer_add_byte(&table->cells, '\t');
}

void table_head(struct table *table, ...)
{
    va_list list;

    va_start(list, table);
    for (const char *heading; (heading = va_arg(list, const char *)) != NULL;)
        table_add(table, heading);
    va_end(list);
    table_end_row(table);
}

void table_format(struct table *table, const char *format, ...)
{
    struct arena arena = {0};
    va_list list;

    va_start(list, format);
    table_add(table, arena_vformat(&arena, format, list));
    va_end(list);
    arena_clear(&arena);
}

static void add_plain(struct buffer *out, const struct json *value)
{
    if (json_kind(value) == JSON_STRING)
        buffer_add_text(out, json_text(value));
    else if (value != NULL)
        json_print(out, value);
}

void table_add_json(struct table *table, const struct json *value)
{
    struct buffer text = {0};

    if (json_kind(value) != JSON_ARRAY)
        add_plain(&text, value);
    for (size_t i = 0; i < json_count(value); i++) {
        buffer_add_text(&text, i > 0 ? ", " : "");
        add_plain(&text, json_at(value, i));
    }
    table_add(table, buffer_text(&text));
    buffer_clear(&text);
}

void table_add_members(struct table *table, const struct json *object, ...)
{
    va_list list;

    va_start(list, object);
    for (const char *key; (key = va_arg(list, const char *)) != NULL;)
        table_add_json(table, json_get(object, key));
    va_end(list);
}

void table_add_span(struct table *table, const struct json *milliseconds)
{
    static const struct unit {
        int64_t ms;
        char letter;
    } units[] = {{24 * (int64_t)HOUR_MS, 'd'}, {HOUR_MS, 'h'}, {MINUTE_MS, 'm'}, {SECOND_MS, 's'}};
    const struct unit *unit = units;
    int64_t ms;

    if (!json_integer(milliseconds, 0, INT64_MAX, &ms)) {
        table_add(table, NULL);
        return;
    }
    while (unit->ms > SECOND_MS && ms < 2 * unit->ms)
        unit++;
    table_format(table, "%lld%c", (long long)(ms / unit->ms), unit->letter);
}

void table_add_field(struct table *table, const char *label, const struct json *value)
{
    if (value == NULL)
        return;
    table_add(table, label);
    table_add_json(table, value);
    table_end_row(table);
}

void table_end_row(struct table *table)
{
    CHECK(table->column > 0);
    table->cells.data[table->cells.size - 1] = '\n';
    table->column = 0;
}

void table_print(struct table *table)
{
    size_t column = 0;

    CHECK(table->column == 0);
    for (char *cell = (char *)buffer_text(&table->cells); *cell != '\0';) {
        char *end = cell + strcspn(cell, "\t\n");
        bool is_last = *end == '\n';

        *end = '\0';
        if (is_last) {
            (void)puts(cell);
            column = 0;
        } else {
            int64_t spare = (int64_t)table->widths[column++] - (int64_t)text_length(cell);

            (void)printf("%s%*s", cell, (int)greater(spare, 0) + GAP, "");
        }
        cell = end + 1;
    }
    buffer_clear(&table->cells);
    *table = (struct table){0};
}
