/*
 * A document on its way to being signed: what a register checks, and what it adds.
 *
 * Nothing here changes a drive, so a refused draft leaves no trace. A draft's tags may come
 * straight from the wire: any bytes are safe. Putting each tag in its right structure is left to
 * the protocol.
 */
#pragma once

#include "emulator/lexicon.h"
#include "emulator/refusal.h"
#include "emulator/registrant.h"

enum {
    DRAFT_BYTES_MAX = 32768,
    DRAFT_STAMP_BYTES = 86, /* of those, what signing a receipt adds */
    DRAFT_PAYMENTS_MAX = 16,
};

enum sheet_kind {
    SHEET_REGISTRATION,
    SHEET_OPEN_SHIFT,
    SHEET_CLOSE_SHIFT,
    SHEET_RECEIPT,
    SHEET_CORRECTION,
};

static inline bool sheet_has_money(enum sheet_kind kind)
{
    return kind == SHEET_RECEIPT || kind == SHEET_CORRECTION;
}

/*
 * As the caller gave it. The total (1020) is optional, and so are the VAT totals: one 1119 a rate
 * at the top level, whatever the rate.
 */
struct till_draft {
    enum sheet_kind kind;
    enum operation operation;
    bool electronic;   /* no paper, so the buyer's contact is needed */
    bool checks_marks; /* marking codes are checked with the marking system first */
    struct bytes tags;
    size_t payment_count;
    struct draft_payment {
        enum tender tender;
        int64_t kopecks;
    } payments[DRAFT_PAYMENTS_MAX]; /* in the order made */
};

/* Complete but for the drive's stamp. */
struct sheet {
    enum sheet_kind kind;
    enum operation operation;
    int64_t total_kopecks;
    struct buffer tags; /* reused from one sheet to the next */
};

/* `now_s` is the register's own clock. */
MUST_USE bool till_draft_complete(const struct till_draft *draft, const struct registrant *seller,
                                  int64_t now_s, struct sheet *sheet, struct refusal *refusal);
