/* The truth: every order that a shop has made, and every document that a drive has signed. */
#pragma once

#include "core/life.h"
#include "fiscal/drive.h"
#include "plan.h"

/* An order's number follows this in its external_id and in its item's name. */
#define BOOK_PREFIX "order-"

/* For printf. */
#define ORDER BOOK_PREFIX "%lld"
#define NUMBER(order) ((long long)(order)->number)

enum marker_place { MARKER_IN_1084, MARKER_IN_1192, MARKER_NOWHERE };

struct order {
    int64_t number;
    int pool;
    const char *operation;
    int64_t kopecks;
    enum marker_place marker_place;
    bool needs_new_format;
    int64_t priority;
    const struct plan_slot *pin; /* or NULL */
    const struct order *after;   /* or NULL */
    int64_t made_ms;

    /* What its shop has been told. */
    char id[37];                                 /* empty until it is acknowledged */
    bool was_created, is_replaced, is_withdrawn; /* the last if it has sent a cancel */

    /* What the store has flushed. */
    int64_t version;  /* 0 until it is stored */
    int64_t sequence; /* the order of acceptance */
    enum state state;
    enum reason reason;
    int slot;         /* of its latest attempt */
    int64_t attempts; /* since an operator last retried it */
    bool was_claimed, was_refused;

    /* Of its latest attempt. */
    bool was_sent, was_looked_for;
    int64_t refusals_before; /* that its register had made by then */

    struct paper *papers; /* the newest first */
};

enum origin {
    ORIGIN_KVIT,
    ORIGIN_ECHO,     /* the second of a job that the register ran twice */
    ORIGIN_STRANGER, /* somebody else's sale */
    ORIGIN_FORGER,   /* likewise, with the marker of an order */
};

/* A receipt or a correction. */
struct paper {
    struct drive *drive;
    uint32_t number, sign;
    int64_t kopecks;
    enum origin origin;
    struct order *order; /* NULL for a stranger's */
    struct paper *next;  /* of the order */
    bool has_echo;
    int64_t blocks_before; /* that its slot had had by then */

    /* A drive that is wound back breaks what kvit assumes, for these two and no others. */
    bool is_erased;
    bool has_used_number; /* an erased document had it before */

    bool is_owed_notice; /* a stranger's, on a drive that kvit had already worked */
    bool was_shown;      /* as a review's evidence */
};

struct drive {
    char serial[SERIAL_SIZE];
    int slot;
    uint32_t last_number, highest_number;
    bool was_wound_back, is_worked;
    struct buffer papers; /* of struct paper *, in the order signed */
    struct drive *earlier;
};

struct book {
    struct buffer orders; /* of struct order *; order N is at N - 1 */
    struct book_slot {
        struct drive *drive;
        struct order *attempt; /* that is open */
        int64_t blocks;
        int64_t refusals_blamed; /* in its blocks so far */
    } slots[PLAN_SLOTS_MAX];
    int64_t accepted;
    int64_t finished;      /* every order up to this one is final */
    bool has_clock_jumped; /* kvit's */
};

extern struct book book;

static inline int64_t book_order_count(void)
{
    return (int64_t)BUFFER_COUNT(&book.orders, struct order *);
}

static inline struct order *book_order(int64_t number)
{
    return BUFFER_ITEMS(&book.orders, struct order *)[number - 1];
}

/* Under the next number. */
struct order *book_add_order(struct order content);

/* The order that the text names anywhere in it, or NULL. */
struct order *book_find_order(struct bytes text);

/* Any drive that a slot has ever held, or NULL. */
struct drive *book_find_drive(const char *serial);
struct paper *book_find_paper(const char *serial, int64_t number, int64_t sign);

bool book_is_in_doubt(const struct order *order);
bool book_can_form(int slot, const struct order *order);
