/* The shape of a command: for each JSON key, the tag that it fills, its kind and its limits. */
#pragma once

#include "fiscal/draft.h"

/* What a command says beside its receipt. */
enum {
    KEY_POOL = DRAFT_END,
    KEY_EXTERNAL_ID,
    KEY_CORRELATION_ID,
    KEY_SLOT,
    KEY_AFTER,
    KEY_PRIORITY,
    KEY_MARK_SERVICE, /* asks that the register check codes before the sale */
    KEY_UNSUPPORTED
};

enum field_kind {
    /* Strings. */
    FIELD_TEXT,   /* of at most `most` characters, put into CP866 */
    FIELD_OPAQUE, /* likewise, but kept as it is */
    FIELD_DIGITS, /* `least` to `most` of them */
    FIELD_CODE,   /* so many characters of printable ASCII, or GS */
    FIELD_BASE64, /* so many bytes */
    FIELD_PRODUCT_CODE,
    FIELD_INN, /* of at least `least` digits */
    FIELD_EMAIL,
    FIELD_PHONE,
    FIELD_CONTACT_PHONE, /* the buyer's, which gives way to an e-mail */
    FIELD_DATE_TEXT,
    FIELD_DATE,
    FIELD_TIME,

    FIELD_CHOICE,          /* one of `choices`, by name */
    FIELD_NUMBERED_CHOICE, /* by name or by number */
    FIELD_INTEGER,         /* from `least` to `most` */
    FIELD_MONEY,           /* a fraction of a kopeck is rounded */
    FIELD_PRICE,           /* such a fraction would be multiplied, so it is remarked on */
    FIELD_QUANTITY,
    FIELD_FLAG,        /* false is the same as absent */
    FIELD_UNSUPPORTED, /* likewise, and any other value is refused with `advice` */
    FIELD_OBJECT,      /* with no tag, its `fields` go into the list around it */
    FIELD_ELSEWHERE,   /* known, and not the reader's to read */
};

enum field_flag {
    FIELD_REQUIRED = 1 << 0,
    FIELD_NATIVE = 1 << 1,      /* unknown to ATOL Online */
    FIELD_ATOL = 1 << 2,        /* unknown to the native dialect */
    FIELD_V4_MAY_OMIT = 1 << 3, /* lifts FIELD_REQUIRED there */
    FIELD_ONE_OF = 1 << 4,      /* an object with exactly one member */
    FIELD_VERBATIM = 1 << 5,    /* text that programs read, so it takes no substitutes */
    FIELD_DISPENSABLE = 1 << 6, /* in ATOL's dialects, an object left out if a member is blank */
};

/* A list of them ends with a negative number. */
struct choice {
    const char *name; /* NULL if it has only its number */
    int64_t number;
};

/* A list of them ends with a NULL key, and has at most 32. */
struct field {
    const char *key;
    enum field_kind kind;
    uint16_t tag;
    unsigned flags;
    int64_t least, most;
    uint16_t within; /* a list to hold it, made when first needed */
    size_t repeats;  /* if not 0, the value is an array of up to so many */
    const struct field *fields;
    const struct choice *choices;
    const char *advice;
};

extern const struct field fields_of_command[], fields_of_cancel[], fields_of_receipt[],
    fields_of_company[];
extern const struct choice fields_vat_rates[];

/* The first field with that key, or NULL. */
const struct field *fields_find(const struct field *fields, const char *key);

/* Whether those fields, or any within them, have that key. */
bool fields_have_anywhere(const struct field *fields, const char *key);
