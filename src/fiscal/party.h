/* What names a party to a settlement: its taxpayer number, phone and e-mail. */
#pragma once

#include "base/bytes.h"

/* 10 or 12 digits with the right check digits. All zeros pass: they stand for a foreigner. */
bool party_is_inn(const char *text);

struct phone {
    char text[20]; /* "+" and digits; empty if there was no phone to read */
};

/*
 * Reads CP866 text, passing over spaces, brackets, dots and dashes. Without a "+" it must be a
 * Russian number: ten digits, after an optional 7 or 8.
 */
struct phone party_read_phone(struct bytes text);

/* Whether a receipt could be sent to it: 10 to 15 digits. */
bool party_is_whole_phone(const struct phone *phone);

/* CP866 text with one "@", something on both sides of it, and no spaces. */
bool party_is_email(struct bytes text);
