/*
 * Where each tag of a receipt goes in the service's JSON, as a tree of tables. A table is read
 * against one list of tags, and ends with a zeroed row. A row whose tag is absent writes nothing;
 * one whose tag repeats is written for each.
 */
#pragma once

#include "fiscal/receipt.h"

enum atol_field_kind {
    FIELD_END,

    /* A tag's value. */
    FIELD_TEXT,
    FIELD_ASCII, /* bytes as they are */
    FIELD_BASE64,
    FIELD_MONEY,
    FIELD_QUANTITY,
    FIELD_NUMBER,
    FIELD_FLAG,
    FIELD_NAME,      /* from `names` */
    FIELD_BIT_NAMES, /* from `names`, one for each bit that is set */
    FIELD_DATE,      /* a time as YYYY.MM.DD */
    FIELD_TIME,      /* as YYYY.MM.DD HH:MM:SS */
    FIELD_DATE_TEXT, /* DD.MM.YYYY as YYYY.MM.DD */
    FIELD_FRACTION,
    FIELD_UNSENT, /* known, and not sent as a field of its own */

    /* A tag that is a list, read by `fields`. */
    FIELD_OBJECT, /* into an object */
    FIELD_INSIDE, /* into the enclosing object or array */

    /* No tag. The first two read the same list by `fields`, and are left out if it gives none. */
    FIELD_GROUP, /* an object */
    FIELD_ARRAY,
    FIELD_CONSTANT, /* `json` */
};

/* A table of them ends with a NULL name. */
struct atol_name {
    int value;
    const char *name;
};

struct atol_field {
    enum atol_field_kind kind;
    enum tag tag;
    const char *key; /* NULL in an array */
    union {
        const struct atol_field *fields;
        const struct atol_name *names;
        const char *json;
    };
    enum format only; /* in the other format the tag is not sent; 0 for both */
};

/* The members of a receipt's task, but for its type. */
extern const struct atol_field atol_fields_of_receipt[];

/* The members of a code's check by itself, from those tags of an item that it needs. */
extern const struct atol_field atol_fields_of_piece_check[], atol_fields_of_measured_check[];

extern const struct atol_name atol_fields_vat_rates[], atol_fields_tax_systems[];

/* NULL if the value has no name. */
const char *atol_fields_name(const struct atol_name *names, int64_t value);
