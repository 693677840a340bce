/*
 * The verdict of a drive's archive on the documents that follow the last one accounted for.
 *
 * It is only sound once the open attempt has been fenced, and once every one of those documents
 * has been added. A receipt is recognised by its marker, or by its whole content if it could
 * carry none, and never by its sum and time.
 *
 * On an unread drive nothing is judged. Its receipts are gathered, a batch at a time, for the
 * store to match with whichever receipts it has or is yet to be sent.
 */
#pragma once

#include "core/ledger.h"

struct archive {
    const struct ledger *ledger;
    struct marker marker; /* that the attempt carried */

    uint32_t reached;   /* every document up to this one has been added */
    uint32_t last_sign; /* of that one */
    uint32_t old;       /* one that is accounted for and yet to be read again, or 0 */

    size_t match_count, lookalike_count;
    struct stray match; /* the first, or the one that an operator has named */
    bool is_confirmed;

    struct stray strays[STRAYS_MAX];
    size_t stray_count;
    enum reason gravest, gravest_unseen; /* the second of those that no ruling covers */

    /* Other receipts' documents that the last one added has left out of the list: store them. */
    struct stray unlisted[2];
    size_t unlisted_count;
};

enum finding {
    FINDING_NOT_FORMED, /* also when no attempt is open */
    FINDING_FORMED,     /* as `match` */
    FINDING_UNSETTLED,
};

struct verdict {
    enum finding finding;
    enum reason block;
};

/* Borrows the ledger. `told` is the number under which the device reported a success, or 0. */
void archive_begin(struct archive *archive, const struct ledger *ledger, uint32_t told);

/* The document to add next, or 0 once all up to the drive's last have been, or a batch is full. */
uint32_t archive_next(const struct archive *archive, uint32_t last_number);

/* `number` is the one that was asked for. */
void archive_add(struct archive *archive, uint32_t number, const struct document *document);
struct verdict archive_verdict(const struct archive *archive);

/* Whether what the attributes tell of the operation and the total is true of the receipt. */
bool archive_agrees(struct bytes receipt, const struct attributes *attributes);
