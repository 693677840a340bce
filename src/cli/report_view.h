/* A report's rows for people: a table with its totals, or CSV for a Russian Excel. */
#pragma once

#include "cli/table.h"
#include "core/abacus.h"

/* Zeroed but for `is_csv`, it is ready to be told its grouping. */
struct report_view {
    bool is_csv;
    unsigned columns; /* a bit for each that the grouping adds */
    struct table table;
    struct buffer csv;
    struct abacus totals;
    int64_t net_kopecks;
};

/* False for an unknown word, and for one that does not go with an earlier one. */
MUST_USE bool report_view_group_by(struct report_view *view, const char *word);

void report_view_begin(struct report_view *view);
void report_view_add(struct report_view *view, const struct json *row);
void report_view_print(struct report_view *view);
void report_view_clear(struct report_view *view);
