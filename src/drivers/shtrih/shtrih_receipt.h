/* A receipt as the commands that form it. No I/O. */
#pragma once

#include "base/text.h"
#include "drivers/shtrih/shtrih_command.h"
#include "fiscal/vat.h"

/* The register's code for each rate, which is not the value of tag 1199 and differs by model. */
struct shtrih_vat {
    uint8_t codes[VAT_RATE_END];
};

/* The usual codes, changed by `override`: NULL, or as in "vat22=90,vat122=A0". */
MUST_USE bool shtrih_receipt_vat(const char *override, struct shtrih_vat *vat, struct error *error);

/* What of a register decides how a receipt is sent to it. */
struct shtrih_register {
    struct shtrih_vat vat;
    enum format format;
    unsigned tax_systems;
    uint8_t department; /* for the register's own counters; it is in no document */
};

/*
 * Appends a script: a TLV list whose tags are commands and whose values are their arguments. The
 * last command forms the document. The marker comes just before it, so a document that has the
 * marker has everything else. False if the protocol has no way to say what the receipt says.
 */
MUST_USE bool shtrih_receipt_put(struct buffer *script, struct bytes receipt,
                                 const struct shtrih_register *target, struct fault *fault);

/* Appends the script of a shift report. `cashier` is UTF-8, or NULL for the register's own. */
void shtrih_receipt_put_shift(struct buffer *script, bool opens, const char *cashier);

/* Names travel in CP1251. Turns each sign that it lacks into "?", as the document will have it. */
void shtrih_receipt_narrow_names(struct buffer *receipt);

/* Whether a register that turns 20% into 22% would change it. */
bool shtrih_receipt_has_vat_20(struct bytes receipt);

/* The arguments of SHTRIH_SETTLE_MARK. */
enum { SHTRIH_MARK_REJECT, SHTRIH_MARK_ACCEPT, SHTRIH_MARK_FORGET_ALL };

/* Judges the data of the answer to SHTRIH_CHECK_MARK. */
MUST_USE bool shtrih_receipt_mark_passed(struct bytes check, struct fault *fault);
