/* VAT. Prices include it, so it is always taken out of a gross sum. */
#pragma once

#include "base/buffer.h"
#include "fiscal/tags.h"

enum { VAT_RATE_END = VAT_122 + 1 };

/* A sum for each rate that a receipt uses. Zeroed, it is empty. */
struct vat_sums {
    bool used[VAT_RATE_END];
    int64_t kopecks[VAT_RATE_END];
};

/* False for 0% and for no VAT. */
bool vat_is_charged(enum vat_rate rate);

/* To the nearest kopeck, halves up. */
int64_t vat_within(enum vat_rate rate, int64_t gross_kopecks);

/* What a receipt records for a rate: the tax, or where none is charged the turnover. */
int64_t vat_recorded(enum vat_rate rate, int64_t gross_kopecks);

/* Appends the tags of a receipt's VAT totals. */
void vat_put_totals(struct buffer *out, const struct vat_sums *totals);

/* A receipt's total for a rate, or -1 if it has none. */
int64_t vat_total(struct bytes receipt, enum vat_rate rate);
