/*
 * The fiscal tags that an emulated drive knows. This is on purpose a second reading of the format,
 * apart from the one that kvit forms receipts by: a mistake in a shared table would agree with
 * itself.
 */
#pragma once

#include "fiscal/receipt.h"

/* The tags that code refers to. Tables give theirs by number. */
enum {
    FFD_FIRST = 1000,
    FFD_CONTACT = 1008,
    FFD_TIME = 1012,
    FFD_INN = 1018,
    FFD_TOTAL = 1020,
    FFD_QUANTITY = 1023,
    FFD_NAME = 1030,
    FFD_REGISTRATION = 1037,
    FFD_SHIFT = 1038,
    FFD_NUMBER = 1040,
    FFD_SERIAL = 1041,
    FFD_NUMBER_IN_SHIFT = 1042,
    FFD_ITEM_SUM = 1043,
    FFD_OPERATION = 1054,
    FFD_TAX_SYSTEM = 1055,
    FFD_ITEM = 1059,
    FFD_SIGN = 1077,
    FFD_PRICE = 1079,
    FFD_USER_ATTRIBUTE = 1084,
    FFD_USER_NAME = 1085,
    FFD_USER_VALUE = 1086,
    FFD_VAT_TOTALS = 1115,
    FFD_VAT_TOTAL = 1119,
    FFD_VAT_SUM = 1120,
    FFD_INTERNET = 1125,
    FFD_PRODUCT_CODES = 1163,
    FFD_CORRECTION_TYPE = 1173,
    FFD_GROUNDS = 1174,
    FFD_GROUNDS_DATE = 1178,
    FFD_EXTRA_ATTRIBUTE = 1192,
    FFD_VAT_RATE = 1199,
    FFD_ITEM_VAT = 1200,
    FFD_FORMAT = 1209,
    FFD_ITEM_KIND = 1212,
    FFD_METHOD = 1214,
    FFD_CASHLESS_DETAILS = 1234,
    FFD_FRACTION_TEXT = 1292,
    FFD_NUMERATOR = 1293,
    FFD_DENOMINATOR = 1294,
    FFD_CODE_UNRECOGNISED = 1300,
    FFD_CODE_GS1M = 1305,
    FFD_MARK = 2000,
    FFD_MARK_STATUS = 2003,
    FFD_MARK_CHECK = 2106,
    FFD_MARK_FAILED = 2107,
    FFD_UNIT = 2108,
    FFD_END,
};

enum { FFD_MARK_PASSED = 15 }; /* the value of FFD_MARK_CHECK when every check succeeded */

enum lexicon_type {
    LEXICON_NUMBER, /* from `least` to `most` */
    LEXICON_MONEY,
    LEXICON_QUANTITY,
    LEXICON_TIME,
    LEXICON_TEXT, /* this and the rest: from `least` to `most` bytes */
    LEXICON_INN,
    LEXICON_BYTES,
    LEXICON_STRUCTURE,
};

struct lexicon_entry {
    enum lexicon_type type;
    const char *name;
    uint32_t least, most;
    enum format only; /* 0 if every format has it */
    bool repeats;
    bool is_own; /* only the register writes it */
};

/* NULL for an unknown tag. */
const struct lexicon_entry *lexicon_entry(uint16_t tag);

/* The ways to pay, in the order that registers number them. */
enum tender { TENDER_CASH, TENDER_CASHLESS, TENDER_PREPAID, TENDER_CREDIT, TENDER_OTHER };
enum { TENDER_COUNT = TENDER_OTHER + 1 };

uint16_t lexicon_tender_tag(enum tender tender);
