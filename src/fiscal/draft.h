/*
 * A receipt in the making: a tree of its tags, each of which remembers its place in the request.
 *
 * Rules read the tree, add what can be derived, and remark on places. A part that was refused
 * stays in the tree as faulty, and rules pass over whatever depends on it, so that one mistake
 * makes one fault. Parts are kept in the order of their tags, so that the encoding does not
 * depend on the order of the request.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "fiscal/tags.h"

/* What a request says that is not itself a tag of the receipt. None of it is encoded. */
enum draft_tag {
    DRAFT_FIRST = 61000,
    DRAFT_SELLER_INN = DRAFT_FIRST,
    DRAFT_PAYMENTS,
    DRAFT_PAYMENT,
    DRAFT_PAYMENT_TYPE,
    DRAFT_VATS, /* the shop's VAT totals */
    DRAFT_VAT,  /* holds TAG_VAT_RATE */
    DRAFT_SUM,  /* of a payment, or of VAT as the shop reckons it */
    DRAFT_MARK_STATUS,
    DRAFT_MARK_MODE,
    DRAFT_MARK_CHECK_OPTIONAL,
    DRAFT_END, /* the reader of requests may use the tags from here on */
};

/* A member of an object, or with no key an element of an array. */
struct place {
    const struct place *parent;
    const char *key;
    size_t index;
};

enum part_type { PART_LIST, PART_NUMBER, PART_QUANTITY, PART_TIME, PART_BYTES };

struct part {
    uint16_t tag;
    uint8_t type;    /* enum part_type */
    bool is_faulty;  /* refused, or left out with a warning */
    bool is_derived; /* it tells nothing that the other parts do not */
    int8_t rounding; /* of money: 1 if a fraction of a kopeck was rounded up, -1 if down */
    union {
        struct {
            int64_t number;
            int64_t unrounded; /* a price in millionths of a rouble; a quantity in billionths */
        };
        struct bytes bytes;
        struct {
            struct part *first, *newest; /* of a list */
        };
    };
    const char
        *original; /* the caller's text, if `bytes` holds substitutes or `number` is rounded */
    struct place place;
    struct part *next;
};

enum remark { REMARK_FAULT, REMARK_WARNING };

struct draft {
    struct arena *arena;
    struct part receipt;
    void (*remark)(void *context, enum remark remark, const struct place *place, const char *format,
                   va_list list);
    void *context;
};

/* Adds a part after any others of its tag. It is an empty list until it is given a value. */
struct part *draft_add(struct draft *draft, struct part *list, uint16_t tag,
                       const struct place *place);

/* Adds a number that the request left out. */
struct part *draft_add_number(struct draft *draft, struct part *list, uint16_t tag, int64_t number);

/* The first part with that tag, or NULL. `list` may be NULL. */
static inline struct part *draft_find(const struct part *list, uint16_t tag)
{
    struct part *part = list == NULL ? NULL : list->first;

    while (part != NULL && part->tag < tag)
        part = part->next;
    return part != NULL && part->tag == tag ? part : NULL;
}

/* The next part with the same tag, or NULL. */
static inline struct part *draft_next(const struct part *part)
{
    return part->next != NULL && part->next->tag == part->tag ? part->next : NULL;
}

/* There, and not faulty. */
static inline bool draft_is_sound(const struct part *part)
{
    return part != NULL && !part->is_faulty;
}

/* The number of the first part with that tag; -1 unless it is sound. */
static inline int64_t draft_number(const struct part *list, uint16_t tag)
{
    const struct part *part = draft_find(list, tag);

    return draft_is_sound(part) ? part->number : -1;
}

/* Whether it will be in the receipt: it is sound, and if it is a list, something in it will be. */
bool draft_is_kept(const struct part *part);

/* Reports a fault and marks the part. False, so that a check can return it. */
PRINTF_LIKE(3) bool draft_refuse(struct draft *draft, struct part *part, const char *format, ...);
PRINTF_LIKE(3)
void draft_refuse_at(struct draft *draft, const struct place *place, const char *format, ...);
PRINTF_LIKE(3)
void draft_warn(struct draft *draft, const struct place *place, const char *format, ...);

/* Keeps the part, if there is one, out of the receipt, with a warning that gives the reason. */
void draft_leave_out(struct draft *draft, struct part *part, const char *reason);

/* Appends the receipt as it is stored. */
void draft_encode(struct buffer *out, const struct draft *draft);

/*
 * Appends what the caller said, in one spelling: nothing derived, and text as it was before any
 * substitution. Fingerprints are digests of this and are kept for ever, so it must not change.
 */
void draft_encode_content(struct buffer *out, const struct draft *draft);
