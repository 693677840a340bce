#include "core/review.h"

#include "base/text.h"

static const char *const names[ACTION_COUNT] = {
    [ACTION_RESUME] = "resume",
    [ACTION_RECHECK] = "recheck",
    [ACTION_RETRY] = "retry",
    [ACTION_REJECT] = "reject",
};

bool review_allows(const struct review *review, enum review_action action)
{
    bool is_block = review->kind >= REASON_FOREIGN_DOCUMENT;

    /* These leave the ledger short of the drive, and no word of an operator can mend that. */
    bool is_unexplained = review->in_doubt || review->kind == REASON_NUMBER_WENT_BACK;

    if (review->closed_ms != 0)
        return false;
    switch (action) {
    case ACTION_RESUME:
        return is_block && !is_unexplained;
    case ACTION_RECHECK:
        return is_block && (is_unexplained || review->kind == REASON_OTHER_DRIVE);
    case ACTION_RETRY:
        /* Not for a follower: that would form it without its predecessor. */
        return review->kind == REASON_POISON || review->kind == REASON_WRONG_FORMAT;
    case ACTION_REJECT:
        return !is_block && !review->in_doubt;
    }
    UNREACHABLE();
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
