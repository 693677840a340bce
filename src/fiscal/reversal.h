/*
 * The document that takes back a duplicate. Nothing that a drive has signed can be deleted, so a
 * second document mirrors it under the opposite operation and names its fiscal sign in tag 1192.
 *
 * In format 1.05 that is an ordinary receipt. In format 1.2 it is a correction on the seller's own
 * initiative. Items, VAT rates, payments and the buyer's contact are the duplicate's.
 */
#pragma once

#include "base/text.h"
#include "fiscal/document.h"

struct reversal {
    enum operation operation;
    bool is_correction;
    unsigned formats; /* of the drives that may form it; narrower than receipt_formats() can tell */
};

/*
 * Appends the tags that reverse `duplicate`, which was formed from the stored `receipt`, on a drive
 * of that `format`. They have no 1084, so marker_apply always finds a place in them. False, having
 * appended nothing, if no such document can be built.
 */
MUST_USE bool reversal_build(struct buffer *out, struct bytes receipt,
                             const struct attributes *duplicate, enum format format,
                             struct reversal *reversal, struct error *error);
