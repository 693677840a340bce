/* What a formed receipt adds to the books: its total, and that split by VAT rate and by payment. */
#pragma once

#include "fiscal/vat.h"

enum { PAYMENT_TYPE_COUNT = 5 };

/* The numbers are stored. Each split starts with what the receipt leaves unstated. */
enum share {
    SHARE_WHOLE = 0,
    SHARE_PAYMENT = 1, /* and after it the types, as commands number them */
    SHARE_VAT = 16,    /* plus an enum vat_rate */
    SHARE_END = SHARE_VAT + VAT_RATE_END
};

struct figures {
    int64_t receipts, kopecks, vat_kopecks;
};

/* A share that the receipt does not have is zeroed. Each split adds up to the whole. */
struct takings {
    struct figures shares[SHARE_END];
};

/* The document's total is the one that counts. With no `receipt`, all of it is unstated. */
struct takings takings_of(struct bytes receipt, int64_t total_kopecks);

/* SHARE_WHOLE, SHARE_PAYMENT or SHARE_VAT. */
static inline enum share takings_split_of(enum share share)
{
    if (share >= SHARE_VAT)
        return SHARE_VAT;
    return share >= SHARE_PAYMENT ? SHARE_PAYMENT : SHARE_WHOLE;
}
