/* The truth: every order that a shop has made, and every document that a drive has signed. */
#pragma once

#include "base/json_read.h"
#include "core/health.h"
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
    struct paper *reverses; /* then it is no shop's order, but a repair's */
    bool was_approved;      /* such a one, even in a time that the store has forgotten */

    /* What its shop has been told. */
    char id[37];                                 /* empty until it is acknowledged */
    bool was_created, is_replaced, is_withdrawn; /* the last if it has sent a cancel */
    int creator;                                 /* the node that said so */

    /* What the store has flushed. A restore takes it back. */
    int64_t version;  /* 0 until it is stored */
    int64_t sequence; /* the order of acceptance */
    enum state state;
    enum reason reason;
    int slot;         /* of its latest attempt */
    int64_t attempts; /* since an operator last retried it */
    bool was_claimed, was_refused, was_suspected;
    struct paper *document; /* once it is done */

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
    enum operation operation;
    enum origin origin;
    struct order *order;   /* NULL for a stranger's */
    struct paper *next;    /* of the order */
    struct paper *earlier; /* of the drive */
    bool has_echo;
    int64_t blocks_before; /* that its slot had had by then */

    /* A drive that is wound back breaks what kvit assumes, for the first two. */
    bool is_erased;
    bool is_buried; /* its number is used, and not the highest, or is from before first contact */
    bool has_used_number; /* an erased document had it before */

    bool is_forgotten; /* by a restored store */
    bool is_excused;   /* its drive was written off, or came and went in a time now forgotten */

    bool is_owed_notice; /* a stranger's, on a drive that kvit had already worked */
    bool was_shown;      /* as a review's evidence */

    int64_t repair_event; /* that opened its repair, or 0 */
    bool is_approved;     /* an operator has been told so */
    struct order *reversal;
};

struct drive {
    char serial[SERIAL_SIZE];
    int slot;
    uint32_t last_number, highest_number;
    bool was_wound_back, is_worked;
    struct paper *papers; /* the newest first */
    struct drive *earlier;

    /* What the store has flushed. */
    bool is_in_service, is_written_off;
    uint32_t reconciled_number;
    bool was_in_service; /* since the last restore */
    bool was_unread;
    uint32_t first_number;
};

struct book {
    struct buffer orders;    /* of struct order *; order N is at N - 1 */
    struct buffer reversals; /* of struct order *, which are among those too */
    struct book_slot {
        struct drive *drive;   /* in the register */
        struct order *attempt; /* that is open */
        int64_t blocks;
        int64_t refusals_blamed; /* in its blocks so far */

        /* Since its last claim: attempts that a restore or a write-off has left unfenced. */
        struct buffer loose; /* of struct order * */
        bool was_written_off;

        bool was_worn, is_lost; /* its register has been given cause for a warning; it is gone */

        /* What the store has flushed, and what it had before its latest commit. */
        enum mode mode, mode_before;
        enum reason trouble, trouble_before;
    } slots[PLAN_SLOTS_MAX];
    int64_t accepted;
    int64_t finished; /* every order up to this one is final */
    int64_t restores;
    bool has_repairs;
    const struct drive *awaited;                  /* by a held pool, though in no slot */
    bool is_held;                                 /* any pool */
    bool has_clock_jumped, has_rack_clock_jumped; /* the first is kvit's */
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

/* The receipt with that id and external_id, which may be a reversal. */
struct order *book_find_receipt(const char *id, const char *external_id);

/* The one order that reverses the paper. */
struct order *book_reverse(struct paper *paper);

/* The shop's order whose items it has. */
const struct order *book_root(const struct order *order);

/* Any drive that a slot has ever held, or NULL. */
struct drive *book_find_drive(const char *serial);
struct paper *book_find_paper(const char *serial, int64_t number, int64_t sign);

/* The paper that the API describes so, or NULL. */
struct paper *book_paper_in(const struct json *document);

/* -1 unless the object has a whole number there. */
int64_t book_integer_at(const struct json *object, const char *key);

/* Whether kvit answers for it: it sent it, and nothing that kvit assumes has been broken since. */
bool book_counts(const struct paper *paper);

/* Takes a drive's forgotten papers out of kvit's account. */
void book_excuse_forgotten(struct drive *drive);

bool book_is_in_doubt(const struct order *order);
bool book_can_form(int slot, const struct order *order);
