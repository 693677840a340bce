/* Finds, in a shop's list of orders, the delimiter, the header and the columns that matter. */
#pragma once

#include "cli/spelling.h"
#include "cli/spreadsheet.h"

enum { HEADER_LINE_MAX = 100 };

enum order_field {
    ORDER_ID,
    ORDER_SUM,
    ORDER_OPERATION,
    ORDER_DATE,
    ORDER_POOL,
    ORDER_FIELD_COUNT
};

struct order_columns {
    char delimiter;
    int64_t header_line; /* 0 if there is no header */
    size_t count;        /* in the header, or else in the first row */
    struct order_column {
        size_t number; /* from 1; 0 if there is none */
        struct spelling heading;
    } of[ORDER_FIELD_COUNT];
};

/*
 * Each of `named` is a heading, a number from 1, "none", or NULL for the usual headings. Where
 * neither the id nor the sum goes by a heading, there is no header. It leaves the sheet settled,
 * before the first row of data.
 */
MUST_USE bool order_columns_find(struct spreadsheet *sheet,
                                 const char *const named[ORDER_FIELD_COUNT],
                                 struct order_columns *columns, struct error *error);

/* As in --id-column. */
const char *order_field_name(enum order_field field);
