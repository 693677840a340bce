/* Counts and sums of the receipts that are done. Operations are always told apart. */
#pragma once

#include "core/abacus.h"

struct grouping {
    enum period { PERIOD_WHOLE, PERIOD_DAY, PERIOD_MONTH } period;
    bool by_pool, by_drive;
    enum share split; /* SHARE_WHOLE, SHARE_PAYMENT or SHARE_VAT */
};

struct report_row {
    struct abacus_line line;
    const char *pool, *serial; /* NULL where they are not told apart */
};
