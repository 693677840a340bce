#include "core/review.h"

#include "base/text.h"

static const char *const names[ACTION_COUNT] = {
    [ACTION_RESUME] = "resume",       [ACTION_RECHECK] = "recheck",
    [ACTION_CONFIRM] = "confirm",     [ACTION_DISOWN] = "disown",
    [ACTION_RETRY] = "retry",         [ACTION_REJECT] = "reject",
    [ACTION_WRITE_OFF] = "write_off", [ACTION_APPROVE] = "approve",
    [ACTION_DISMISS] = "dismiss",     [ACTION_RELEASE] = "release",
    [ACTION_REDELIVER] = "redeliver", [ACTION_DISCARD] = "discard",
};

static bool is_settled(const struct review *review)
{
    return !review->in_doubt;
}

static bool is_in_doubt(const struct review *review)
{
    return review->in_doubt;
}

/* What an unread drive has formed is known to nobody but the drive. */
static bool can_let_go(const struct review *review)
{
    return !review->in_doubt && !review->is_drive_unread;
}

static bool can_disown(const struct review *review)
{
    for (size_t i = 0; i < review->stray_count; i++)
        if (review->strays[i].is_candidate && review->strays[i].reason != REASON_LOOKALIKE)
            return false;
    return review->in_doubt;
}

static bool is_ready(const struct review *review)
{
    return review->is_ready;
}

static bool is_suspected(const struct review *review)
{
    return review->about.is_suspected;
}

static bool is_unapproved(const struct review *review)
{
    return review->reference == 0;
}

static const char audits_again[] = "The attempt is fenced and the drive read again. If nothing has "
                                   "changed, the slot blocks again.";
static const char confirms[] =
    "After a fence and a fresh read, the receipt becomes done with the document that you name. "
    "Any other with its marker is a duplicate, and gets a repair.";
static const char confirms_found[] =
    "The receipt becomes done with the unclaimed document that you name.";
static const char disowns[] =
    "The documents shown are recorded as somebody else's, and the receipt is formed. If one of "
    "them was this receipt, it is formed twice.";
static const char writes_off[] =
    "The drive is retired unread, as one that is gone for good. A receipt in doubt on it goes to "
    "a review of its own, where only the OFD's records can tell whether it was formed. What it "
    "formed in a time that a restored store has lost is formed again when it is resent.";
static const char retries[] = "The receipt goes back to its place in the queue.";
static const char rejects[] = "The receipt fails for good, with no document.";

static const struct offer {
    enum reason kind;
    enum review_action action;
    bool (*applies)(const struct review *review); /* NULL for always */
    const char *consequence;
} offers[] = {
    {REASON_FOREIGN_DOCUMENT, ACTION_RESUME, NULL,
     "The documents are recorded as somebody else's, and the slot works again."},
    {REASON_MISMATCH, ACTION_RESUME, NULL,
     "The receipt stays done with this document, and the slot works again."},
    {REASON_REFUSES_ALL, ACTION_RESUME, NULL, "The slot works again."},
    {REASON_DUPLICATE, ACTION_RESUME, is_settled,
     "The slot works again. That reverses nothing: a duplicate has a repair of its own."},
    {REASON_DUPLICATE, ACTION_RECHECK, is_in_doubt, audits_again},
    {REASON_DUPLICATE, ACTION_CONFIRM, is_in_doubt, confirms},
    {REASON_DUPLICATE, ACTION_DISOWN, can_disown, disowns},
    {REASON_LOOKALIKE, ACTION_RECHECK, NULL, audits_again},
    {REASON_LOOKALIKE, ACTION_CONFIRM, NULL, confirms},
    {REASON_LOOKALIKE, ACTION_DISOWN, NULL, disowns},
    {REASON_NUMBER_WENT_BACK, ACTION_RECHECK, NULL, audits_again},
    {REASON_NUMBER_WENT_BACK, ACTION_WRITE_OFF, NULL, writes_off},
    {REASON_OTHER_DRIVE, ACTION_RESUME, can_let_go,
     "The slot lets go of the recorded drive, whose history is kept, and adopts the one it finds."},
    {REASON_OTHER_DRIVE, ACTION_RECHECK, NULL, audits_again},
    {REASON_OTHER_DRIVE, ACTION_WRITE_OFF, NULL, writes_off},
    {REASON_DOUBT, ACTION_WRITE_OFF, NULL, writes_off},

    {REASON_POISON, ACTION_RETRY, NULL, retries},
    {REASON_POISON, ACTION_REJECT, NULL, rejects},
    {REASON_WRONG_FORMAT, ACTION_RETRY, NULL, retries},
    {REASON_WRONG_FORMAT, ACTION_REJECT, NULL, rejects},

    /* No retry for a follower: that would form it without its predecessor. */
    {REASON_PREDECESSOR_FAILED, ACTION_REJECT, NULL, rejects},
    {REASON_PREDECESSOR_LATE, ACTION_REJECT, NULL, rejects},
    {REASON_PREDECESSOR_FAILED, ACTION_CONFIRM, is_suspected, confirms_found},
    {REASON_PREDECESSOR_LATE, ACTION_CONFIRM, is_suspected, confirms_found},

    {REASON_MAYBE_FORMED, ACTION_CONFIRM, NULL, confirms_found},
    {REASON_MAYBE_FORMED, ACTION_DISOWN, NULL, disowns},
    {REASON_WRITTEN_OFF, ACTION_CONFIRM, NULL,
     "The receipt becomes done with the number, fiscal sign and time that you give from the OFD's "
     "records. kvit cannot check them."},
    {REASON_WRITTEN_OFF, ACTION_RETRY, NULL,
     "The receipt is formed on another drive. If the lost one had formed it, it is formed twice."},
    {REASON_WRITTEN_OFF, ACTION_REJECT, NULL,
     "The receipt fails for good. If the lost drive had formed it, that is untrue, and the shop's "
     "resend is a duplicate."},

    {REASON_UNDELIVERED, ACTION_REDELIVER, NULL,
     "The event is sent again under its id, with its attempts counted afresh. Later events of its "
     "subject may have arrived already."},
    {REASON_UNDELIVERED, ACTION_DISCARD, NULL,
     "This subscription does not get the event. It stays in the log."},

    {REASON_REPAIR, ACTION_APPROVE, is_ready,
     "The reversing document is formed, once. The repair closes when it is done."},
    {REASON_REPAIR, ACTION_DISMISS, is_unapproved,
     "Nothing is formed. The document stands, unless you reverse it by other means."},
    {REASON_FOUND_DIFFERS, ACTION_DISMISS, NULL, "The receipt stays done with this document."},
    {REASON_ARCHIVE_DIFFERS, ACTION_RECHECK, NULL,
     "The whole archive is read again. What still differs comes back in a new review."},
    {REASON_ARCHIVE_DIFFERS, ACTION_DISMISS, NULL,
     "The differences stay on record and are not raised again. No receipt changes, and nothing is "
     "formed or reversed."},
    {REASON_UNCLAIMED, ACTION_DISMISS, NULL,
     "A document with a marker is still adopted whenever its receipt comes. One without is taken "
     "as somebody else's: if its receipt does come, it is formed twice."},
    {REASON_POOL_HELD, ACTION_RELEASE, is_ready,
     "The pool forms receipts again. One that was cancelled or rejected in the time that the "
     "store has lost is formed too, unless it has been cancelled again."},

    {REASON_COMMAND_REJECTED, ACTION_RETRY, is_ready,
     "The command, or its correction, is offered again. The review closes if it is accepted."},
    {REASON_COMMAND_REJECTED, ACTION_REJECT, is_ready,
     "The command is given up, and nothing is formed for it. Its text is kept."},
    {REASON_SOURCE_DOWN, ACTION_DISMISS, NULL,
     "For a source that is no longer used: nothing more is said of this outage."},
};

const char *review_consequence(const struct review *review, enum review_action action)
{
    if (review->closed_ms != 0)
        return NULL;
    for (const struct offer *offer = offers; offer < offers + COUNT_OF(offers); offer++)
        if (offer->kind == review->kind && offer->action == action &&
            (offer->applies == NULL || offer->applies(review)))
            return offer->consequence;
    return NULL;
}

bool review_has_candidate(const struct review *review, const char *serial, uint32_t number)
{
    for (size_t i = 0; i < review->stray_count; i++) {
        const struct stray *stray = &review->strays[i];

        if (stray->is_candidate && stray->attributes.number == number &&
            (serial[0] == '\0' || text_equal(serial, stray->attributes.serial)))
            return true;
    }
    return false;
}

const char *review_action_name(enum review_action action)
{
    return names[action];
}

bool review_action_find(const char *name, enum review_action *action)
{
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (text_equal(name, names[i])) {
            *action = (enum review_action)i;
            return true;
        }
    }
    return false;
}
