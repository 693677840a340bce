/* A shop's list of orders, as an accountant has saved it, one order at a time. */
#pragma once

#include "cli/order_columns.h"

enum { ORDER_LINES_MAX = 50000000, ORDER_ID_LENGTH_MAX = 128, SKIPPED_LINES_KEPT = 10 };

struct order_list_options {
    const char *encoding;                   /* as for spreadsheet_new */
    const char *columns[ORDER_FIELD_COUNT]; /* as for order_columns_find */
    char decimal_mark;
    enum date_order date_order;

    /* Of a row that names none; by default a sale. A negative sum makes a sale a refund. */
    bool has_operation;
    enum operation operation;
};

struct listed_order {
    int64_t line;
    const char *id;
    const char *pool;         /* NULL without such a column */
    int64_t kopecks;          /* never negative; -1 without such a column */
    enum operation operation; /* OPERATION_UNKNOWN if any will do */
    int32_t day;              /* 0 if it is not told */
};

struct order_list {
    struct order_list_options options;
    struct spreadsheet *sheet;
    struct order_columns columns;

    /* Totals, headers that come again, and signatures under the last totals. */
    int64_t skipped, skipped_lines[SKIPPED_LINES_KEPT];

    int64_t orders, sum_kopecks; /* so far, to know their total by */
    bool follows_totals;
    struct error unless_last; /* a fault, unless no order follows it */
    struct buffer id;
};

enum order_result {
    ORDER_READ,
    ORDER_END,
    ORDER_FAULTY, /* the next can still be read */
    ORDER_BROKEN,
};

/* `list` has its options, and is otherwise zeroed. It is to be cleared even after a failure. */
MUST_USE bool order_list_open(struct order_list *list, FILE *file, struct error *error);
void order_list_clear(struct order_list *list);

/* The order's texts last until the next call. An error names the line and the cause. */
enum order_result order_list_next(struct order_list *list, struct listed_order *order,
                                  struct error *error);
