/*
 * A receipt is its list of fiscal tags (see tags.h), encoded as a drive would hold them. That one
 * form is stored, given to drivers and compared with the archive. A correction is a receipt that
 * has tag 1173.
 */
#pragma once

#include "fiscal/tags.h"
#include "fiscal/tlv.h"

/* Tag 1054. */
enum operation {
    OPERATION_UNKNOWN,
    OPERATION_SELL,
    OPERATION_SELL_REFUND,
    OPERATION_BUY,
    OPERATION_BUY_REFUND,
};

/* Versions of the fiscal data format, as bits of a set. */
enum format { FORMAT_105 = 1, FORMAT_12 = 2, FORMAT_ANY = FORMAT_105 | FORMAT_12 };

enum operation receipt_operation(struct bytes receipt);
bool receipt_is_correction(struct bytes receipt);
int64_t receipt_total_kopecks(struct bytes receipt);

/* The set of formats in which it can be formed with nothing left out. */
unsigned receipt_formats(struct bytes receipt);

/* The set of formats that have this tag, and if it holds a number, this value for it. */
unsigned receipt_tag_formats(uint16_t tag, int64_t number);

/* As commands spell it: "sell", "buy_refund_correction". */
const char *receipt_operation_name(enum operation operation, bool correction);

/* The reverse. OPERATION_UNKNOWN for any other name, or NULL. */
enum operation receipt_operation_named(const char *name, bool *is_correction);

/*
 * Whether `archived`, read back from a drive, has the content of `receipt` throughout. Tags that
 * the drive adds do not count; one that the receipt has and the archive lacks does. Either format
 * will do. VAT sums count only where there are no items, since registers round them differently.
 * In a correction, the seller's place, address and e-mail do not count.
 */
bool receipt_matches(struct bytes receipt, struct bytes archived);
