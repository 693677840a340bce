/* Aligned columns for a person. A zeroed table is empty and ready. Cells are made printable. */
#pragma once

#include "base/json_read.h"

enum { TABLE_COLUMNS_MAX = 16 };

struct table {
    struct buffer cells; /* each ends with a tab, and each row with a newline */
    size_t widths[TABLE_COLUMNS_MAX];
    size_t column;
};

/* A whole row of headings, up to a NULL. */
__attribute__((sentinel)) void table_head(struct table *table, ...);

/* Each adds one cell. NULL shows as a dash. */
void table_add(struct table *table, const char *text);
PRINTF_LIKE(2) void table_format(struct table *table, const char *format, ...);

/* A string or a number as it is, and a list of those with commas between. */
void table_add_json(struct table *table, const struct json *value);

/* Likewise for each of an object's members that are named, up to a NULL. */
__attribute__((sentinel)) void table_add_members(struct table *table, const struct json *object,
                                                 ...);

/* A number of milliseconds, in the largest unit that it has two of: 90s, 5m, 3h, 2d. */
void table_add_span(struct table *table, const struct json *milliseconds);

/* A whole row of a label and its value, or nothing if there is no value. */
void table_add_field(struct table *table, const char *label, const struct json *value);

void table_end_row(struct table *table);

/* Writes it to standard output, and leaves it empty and ready. */
void table_print(struct table *table);
