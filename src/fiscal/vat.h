/* VAT. Prices include it, so it is always taken out of a gross sum. */
#pragma once

#include "base/bytes.h"
#include "fiscal/tags.h"

enum { VAT_RATE_END = VAT_122 + 1 };

/* False for 0% and for no VAT. */
bool vat_is_charged(enum vat_rate rate);

/* To the nearest kopeck, halves up. */
int64_t vat_within(enum vat_rate rate, int64_t gross_kopecks);

/* What a receipt records for a rate: the tax, or where none is charged the turnover. */
int64_t vat_recorded(enum vat_rate rate, int64_t gross_kopecks);

/* The reverse, give or take the rounding. */
int64_t vat_turnover(enum vat_rate rate, int64_t recorded_kopecks);

/* The tag of a rate's total; 0 for the rates whose totals share TAG_VAT_TOTALS. */
uint16_t vat_total_tag(enum vat_rate rate);

/* A receipt's total for a rate, or -1 if it has none. */
int64_t vat_total(struct bytes receipt, enum vat_rate rate);
