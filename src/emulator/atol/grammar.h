/*
 * The keys of ATOL's JSON tasks, and the fiscal tag that each one becomes. It is data only:
 * transcript.c reads tasks by it, and refuses whatever it does not list.
 */
#pragma once

#include "base/json_read.h"
#include "fiscal/receipt.h"

/* A word and its number. A list of them ends with a NULL name. */
struct word {
    const char *name;
    int value;
};

enum term_kind {
    TERM_TEXT,
    TERM_PADDED, /* text, filled with spaces to the tag's width */
    TERM_ASCII,  /* a code, which keeps its GS separators */
    TERM_BASE64,
    TERM_MONEY,
    TERM_QUANTITY,
    TERM_NUMBER,
    TERM_FLAG,
    TERM_WORD,      /* one of `words` */
    TERM_CODE,      /* one of `words`, or its number */
    TERM_WORD_SET,  /* an array of `words`, which are bits */
    TERM_FLAG_SET,  /* an object of booleans named by `words`, which are bits */
    TERM_TIME,      /* by `pattern` */
    TERM_DATE_TEXT, /* by `pattern`; the tag holds DD.MM.YYYY */
    TERM_FRACTION,  /* "1/4" */
    TERM_OBJECT,    /* with the keys `terms`, which go inside the tag if there is one */
    TERM_GROUP,     /* likewise, but it has no key: `terms` are keys of the same object */
    TERM_ITEM,      /* an object whose keys depend on its `type` */
    TERM_PAYMENT,
    TERM_ELECTRONIC,
    TERM_CHECKS_MARKS,
    TERM_IGNORED, /* of the kind `json`; it changes only the paper, or has been read already */
    TERM_END,
};

struct term {
    const char *key;
    enum term_kind kind;
    uint16_t tag; /* 0 if nothing is written */
    const struct term *terms;
    const struct word *words;
    const char *pattern;
    enum json_kind json;
    enum format only; /* 0 if every format has it */
    uint8_t fallback; /* unless 0, the number that is written when the key is absent */
    bool required;
    bool many;   /* an array of them */
    bool or_one; /* or just one, without the array */
};

extern const struct term grammar_receipt[], grammar_correction[], grammar_shift[],
    grammar_read_document[], grammar_check_marks[], grammar_bare_task[], grammar_payment[];
extern const struct word grammar_tax_systems[], grammar_agents[], grammar_tenders[],
    grammar_mark_checks[];

/* The keys of an element of `items`, or NULL if there is no such type. */
const struct term *grammar_item(const char *type);
