/* What names a party to a settlement: its taxpayer number, phone and e-mail. */
#pragma once

#include "base/bytes.h"

/* 10 or 12 digits with the right check digits. All zeros pass: they stand for a foreigner. */
bool party_is_inn(const char *text);

/* UTF-8 text without the spaces, line ends and invisible marks that pasting leaves around it. */
struct bytes party_trim(const char *text);

/* Whether it is the word "none", which stands for no contact. `text` may be NULL. */
bool party_is_none(const char *text);

enum phone_doubt {
    PHONE_PLAUSIBLE,
    PHONE_NO_COUNTRY, /* no "+", and not Russian: it is left as bare digits */
    PHONE_ODD_LENGTH, /* +7, but not ten digits after that */
    PHONE_PLUS_EIGHT, /* +8 9xx, which no country has: it is read as +7 9xx */
};

struct phone {
    char text[20]; /* digits, after a "+" if the country is known; empty if it was no phone */
    enum phone_doubt doubt;
};

/*
 * Reads CP866 text, passing over spaces, brackets, dots and dashes. Without a "+", ten digits
 * after an optional 7 or 8 become a +7 number, if they can be one.
 */
struct phone party_read_phone(struct bytes text);

/* Whether a receipt could be sent to it: 10 to 15 digits. */
bool party_is_whole_phone(const struct phone *phone);

/* CP866 text with one "@", something on both sides of it, and no spaces. */
bool party_is_email(struct bytes text);
