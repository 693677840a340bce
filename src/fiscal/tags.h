/*
 * Every tag that a stored receipt can carry. The layout is the same for formats 1.05 and 1.2, and
 * a driver takes from it what its drive's format has. A tag marked [1.05] or [1.2] exists in that
 * format alone; receipt_formats() keeps such a receipt away from the other drives.
 *
 * Types: u8, money (kopecks) and number are read by tlv_number, a quantity by tlv_quantity. A time
 * is four bytes of local seconds, counted as if they were UTC. Text is CP866, is never empty and
 * is not padded, where a drive pads INNs and country codes with spaces. A list holds the tags
 * that name it in their comments. Only a tag marked * repeats. A tag is absent unless its comment
 * says "always", and the order of different tags means nothing.
 */
#pragma once

enum tag {
    /* The receipt. */
    TAG_OPERATION = 1054,      /* u8, enum operation; always */
    TAG_TAX_SYSTEM = 1055,     /* u8, enum tax_system; if absent, the register's own */
    TAG_CONTACT = 1008,        /* text 64, an e-mail or +digits; always, but for a correction */
    TAG_SENDER_EMAIL = 1117,   /* text 64 */
    TAG_PLACE = 1187,          /* text 256, the site's address */
    TAG_ADDRESS = 1009,        /* text 256 */
    TAG_CASHIER = 1021,        /* text 64 */
    TAG_CASHIER_INN = 1203,    /* text, 12 digits */
    TAG_MACHINE_NUMBER = 1036, /* text 20 */
    TAG_INTERNET = 1125,       /* u8, 1; absent for no */
    TAG_TIME_ZONE = 1011,      /* u8, 1 to 11 for UTC+2 to UTC+12 */
    TAG_ITEM = 1059,           /* list*; at least one, but for a correction of format 1.05 */
    TAG_TOTAL = 1020,          /* money; always; may lack the kopecks of the items' sum */

    /* The shop's own attributes, or the marker. */
    TAG_EXTRA = 1192,          /* text 16 */
    TAG_USER_ATTRIBUTE = 1084, /* list */
    TAG_USER_NAME = 1085,      /* text 64; always in 1084 */
    TAG_USER_VALUE = 1086,     /* text 256; always in 1084 */

    /* Payments: money, absent when zero. They add up to the total, so a total of 0 has none. */
    TAG_CASH = 1031,
    TAG_CASHLESS = 1081,
    TAG_PREPAID = 1215,
    TAG_CREDIT = 1216,
    TAG_BARTER = 1217,
    TAG_TRANSFERS = 1234,        /* list: the details of what 1081 adds up */
    TAG_TRANSFER = 1235,         /* list*; in 1234 */
    TAG_TRANSFER_SUM = 1082,     /* money; always in 1235 */
    TAG_TRANSFER_METHOD = 1236,  /* u8; always in 1235 */
    TAG_TRANSFER_ID = 1237,      /* text 256; always in 1235 */
    TAG_TRANSFER_DETAILS = 1238, /* text 256; in 1235 */

    /*
     * VAT totals: money, one for each rate that the receipt uses; vat_total() reads them by rate.
     * With items they are worked out from the sum at each rate, and a driver may leave that to
     * its register. Without items they are the shop's figures, and must be sent.
     */
    TAG_VAT_20 = 1102,
    TAG_VAT_10 = 1103,
    TAG_TURNOVER_0 = 1104,      /* the sum of the items at 0%, not a tax */
    TAG_TURNOVER_NO_VAT = 1105, /* likewise, without VAT */
    TAG_VAT_120 = 1106,
    TAG_VAT_110 = 1107,
    TAG_VAT_TOTALS = 1115,    /* list: the rates from VAT_5 on */
    TAG_VAT_TOTAL = 1119,     /* list*; in 1115; always holds 1199 and 1120 */
    TAG_VAT_TOTAL_SUM = 1120, /* money; in 1119 */

    /* The buyer. Format 1.05 has no 1256: there 1227 and 1228 stand in the receipt itself. */
    TAG_BUYER = 1256,               /* list */
    TAG_BUYER_NAME = 1227,          /* text 256; in 1256 */
    TAG_BUYER_INN = 1228,           /* text, 10 or 12 digits; in 1256 */
    TAG_BUYER_BIRTH_DATE = 1243,    /* text, DD.MM.YYYY; in 1256 [1.2] */
    TAG_BUYER_CITIZENSHIP = 1244,   /* text, 3 digits; in 1256 [1.2] */
    TAG_BUYER_DOCUMENT_CODE = 1245, /* text, 2 digits; in 1256 [1.2] */
    TAG_BUYER_DOCUMENT = 1246,      /* text 64; in 1256 [1.2] */
    TAG_BUYER_ADDRESS = 1254,       /* text 256; in 1256 [1.2] */

    /* A correction. One with items needs format 1.2, and one without them format 1.05. */
    TAG_CORRECTION_TYPE = 1173,   /* u8, 0 of the seller's own accord, 1 by order; always */
    TAG_CORRECTION_BASIS = 1174,  /* list; always */
    TAG_CORRECTION_DATE = 1178,   /* time, a midnight; always in 1174 */
    TAG_CORRECTION_NUMBER = 1179, /* text 32; in 1174 */

    /* In an item. */
    TAG_NAME = 1030,           /* text 128; always */
    TAG_PRICE = 1079,          /* money; always */
    TAG_QUANTITY = 1023,       /* quantity; always */
    TAG_SUM = 1043,            /* money; always; within a kopeck of price times quantity */
    TAG_VAT_RATE = 1199,       /* u8, enum vat_rate; always */
    TAG_VAT_SUM = 1200,        /* money; always, but for VAT_0 and VAT_NONE */
    TAG_PAYMENT_METHOD = 1214, /* u8, 1 to 7; always */
    TAG_PAYMENT_OBJECT = 1212, /* u8, 1 to 26, and [1.2] 27 and 30 to 33; always */
    TAG_MEASURE = 2108,        /* u8; always; the unit for format 1.2, left out in 1.05 */
    TAG_UNIT = 1197,           /* text 16; the same unit for format 1.05, left out in 1.2 */
    TAG_ITEM_EXTRA = 1191,     /* text 64 */
    TAG_EXCISE = 1229,         /* money */
    TAG_COUNTRY = 1230,        /* text, 1 to 3 digits */
    TAG_DECLARATION = 1231,    /* text 32 */

    /*
     * Agents. An item may have 1222, 1223, 1224 and 1226. For an agent of the whole receipt [1.05]
     * the receipt itself has 1057, and may have 1223, and 1224 with phones alone; a drive holds
     * the contents of those two lists bare, in the receipt.
     */
    TAG_AGENT_ROLE = 1222,         /* u8, one bit of enum agent_role */
    TAG_RECEIPT_AGENT_ROLE = 1057, /* likewise */
    TAG_AGENT = 1223,              /* list */
    TAG_AGENT_OPERATION = 1044,    /* text 24; in 1223: the paying agent's */
    TAG_AGENT_PHONE = 1073,        /* text 19*; in 1223: the paying agent's */
    TAG_RECEIVER_PHONE = 1074,     /* text 19*; in 1223: the operator who receives payments */
    TAG_OPERATOR_PHONE = 1075,     /* text 19*; in 1223: the money transfer operator's */
    TAG_OPERATOR_NAME = 1026,      /* text 64; in 1223: likewise */
    TAG_OPERATOR_ADDRESS = 1005,   /* text 256; in 1223: likewise */
    TAG_OPERATOR_INN = 1016,       /* text, 10 or 12 digits; in 1223: likewise */
    TAG_SUPPLIER = 1224,           /* list */
    TAG_SUPPLIER_PHONE = 1171,     /* text 19*; in 1224 */
    TAG_SUPPLIER_NAME = 1225,      /* text 256; in 1224 */
    TAG_SUPPLIER_INN = 1226,       /* text, 10 or 12 digits; in the item, beside 1224 */

    /*
     * An item's code, as at most one of 1162, 2000 and 1163. Codes are bytes, not CP866. A scanned
     * code (2000) is for the register to check and to derive 1163 from; 2003 and 2102 always come
     * with it. A plain code (1163) is written as it is.
     */
    TAG_PRODUCT_CODE = 1162,     /* bytes 32, ready for the drive [1.05] */
    TAG_MARK = 2000,             /* bytes 256, as scanned, with its GS separators [1.2] */
    TAG_MARK_STATUS = 2003,      /* u8, enum mark_status: the planned one [1.2] */
    TAG_MARK_MODE = 2102,        /* u8, 0 [1.2] */
    TAG_MARK_FRACTION = 1291,    /* list: a part of a marked pack [1.2] */
    TAG_MARK_NUMERATOR = 1293,   /* number; always in 1291 */
    TAG_MARK_DENOMINATOR = 1294, /* number; always in 1291 */
    TAG_CODE = 1163,             /* list of exactly one of the following [1.2] */
    TAG_CODE_UNKNOWN = 1300,
    TAG_CODE_EAN8 = 1301,
    TAG_CODE_EAN13 = 1302,
    TAG_CODE_ITF14 = 1303,
    TAG_CODE_GS10 = 1304,
    TAG_CODE_FUR = 1307,
    TAG_CODE_EGAIS20 = 1308,
    TAG_CODE_EGAIS30 = 1309,

    /* Industry attributes [1.2]. Each list always holds all four of 1262 to 1265. */
    TAG_ITEM_SECTOR = 1260,      /* list*; in an item */
    TAG_RECEIPT_SECTOR = 1261,   /* list*; in the receipt */
    TAG_SECTOR_AUTHORITY = 1262, /* text, 3 digits */
    TAG_SECTOR_DATE = 1263,      /* text, DD.MM.YYYY */
    TAG_SECTOR_NUMBER = 1264,    /* text 32 */
    TAG_SECTOR_VALUE = 1265,     /* text 256 */

    /* The operation attribute [1.2]. */
    TAG_OPERATING = 1270,       /* list; in the receipt */
    TAG_OPERATING_ID = 1271,    /* u8; always in 1270 */
    TAG_OPERATING_VALUE = 1272, /* text 64; always in 1270 */
    TAG_OPERATING_TIME = 1273,  /* time; always in 1270 */

    /* Ours, from here on: they instruct a driver and never reach a drive. */
    TAG_PRIVATE = 60000,
    TAG_MARK_CHECK_OPTIONAL = 60001, /* u8, 1; in a receipt with a scanned code: form it even if
                                        the marking system does not answer */
};

/* Tag 1199. */
enum vat_rate {
    VAT_20 = 1,
    VAT_10,
    VAT_120, /* 20/120, and so on */
    VAT_110,
    VAT_0,
    VAT_NONE,
    VAT_5,
    VAT_7,
    VAT_105,
    VAT_107,
    VAT_22,
    VAT_122,
};

/* In the order of their types in a command. */
#define PAYMENT_TAGS TAG_CASH, TAG_CASHLESS, TAG_PREPAID, TAG_CREDIT, TAG_BARTER

/* Tag 2003. A part is measured goods, or a share of a pack. */
enum mark_status {
    MARK_PIECE_SOLD = 1,
    MARK_PART_ON_SALE,
    MARK_PIECE_RETURNED,
    MARK_PART_RETURNED,
    MARK_PIECE_ON_SALE,
    MARK_PART_SOLD,
    MARK_UNCHANGED = 255,
};

/* Tag 1055. */
enum tax_system {
    TAX_OSN = 1 << 0,
    TAX_USN_INCOME = 1 << 1,
    TAX_USN_INCOME_OUTCOME = 1 << 2,
    TAX_ENVD = 1 << 3,
    TAX_ESN = 1 << 4,
    TAX_PATENT = 1 << 5,
};

/* Tags 1222 and 1057. */
enum agent_role {
    AGENT_BANK_PAYING = 1 << 0,
    AGENT_BANK_PAYING_SUB = 1 << 1,
    AGENT_PAYING = 1 << 2,
    AGENT_PAYING_SUB = 1 << 3,
    AGENT_ATTORNEY = 1 << 4,
    AGENT_COMMISSION = 1 << 5,
    AGENT_ANOTHER = 1 << 6,
};
