#include "core/reason.h"

#include "base/check.h"

static const struct reason_words words[] = {
    [REASON_NOT_SENT] = {"not_sent", "The register could not be reached, so nothing was sent."},
    [REASON_NOT_FORMED] = {"not_formed", "The drive's archive shows that it was not formed."},
    [REASON_REFUSED] = {"refused", "The register refused its content and formed nothing."},
    [REASON_POISON] = {"poison", "Every attempt that it was allowed has formed nothing."},
    [REASON_DOUBT] = {"doubt", "It may have been formed, and the drive has not yet shown whether."},
    [REASON_OPERATOR] = {"operator", "An operator decided so."},
    [REASON_PREDECESSOR_FAILED] = {"predecessor_failed",
                                   "The receipt that it must follow has ended without a document."},
    [REASON_PREDECESSOR_LATE] =
        {"predecessor_late",
         "The receipt that it must follow has not come, or waits for it in turn."},
    [REASON_WRONG_FORMAT] = {"wrong_format",
                             "No drive that may take it has a format that can hold it."},
    [REASON_FOREIGN_DOCUMENT] = {"foreign_document",
                                 "The drive holds a document that kvit did not send."},
    [REASON_MISMATCH] = {"mismatch",
                         "The drive formed the receipt with another operation or total."},
    [REASON_LOOKALIKE] = {"lookalike",
                          "The drive holds a document that may be the receipt in doubt, with "
                          "nothing to prove it."},
    [REASON_DUPLICATE] = {"duplicate", "The drive holds a second document for one receipt."},
    [REASON_NUMBER_WENT_BACK] = {"number_went_back",
                                 "The drive's last document number is below the recorded one."},
    [REASON_OTHER_DRIVE] = {"other_drive", "The slot holds another drive than the recorded one."},
    [REASON_REFUSES_ALL] = {"refuses_all",
                            "The register has refused three different receipts in a row."},
    [REASON_UNREACHABLE] = {"unreachable", "The register does not answer."},
    [REASON_DEVICE_ERROR] = {"device_error", "The register reports an error."},
    [REASON_WRONG_INN] = {"wrong_inn", "The drive is registered to another INN than the pool's."},
    [REASON_DRIVE_IN_USE] = {"drive_in_use", "The drive is already worked by another slot."},
    [REASON_OTHER_ENDPOINT] = {"other_endpoint",
                               "The open attempt went to another address, and can only be "
                               "settled through that one."},
};

struct reason_words reason_words(enum reason reason)
{
    CHECK((size_t)reason < COUNT_OF(words));
    return words[reason];
}
