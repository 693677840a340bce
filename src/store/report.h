/* A report: the running totals and what has not been folded into them, in one snapshot. */
#pragma once

#include "core/report.h"
#include "store/store.h"

struct report_query {
    struct job job;
    const char *const *pools; /* NULL for all that the store knows, retired ones too */
    size_t pool_count;
    int32_t first_day, last_day;
    struct grouping grouping;

    /* By period, pool, drive and operation. */
    const struct report_row *rows;
    size_t count;
    int32_t next_day; /* a page has whole periods, and the next begins here; 0 at the end */
    bool is_damaged;  /* some totals cannot be read, and the rows are not to be trusted */
};

void store_read_report(struct store *store, struct report_query *query);
