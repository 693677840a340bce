#include "core/reason.h"

#include "base/text.h"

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
    [REASON_RESTORED] = {"restored", "The store was restored, and its attempt was taken back."},
    [REASON_FOUND] = {"found", "Its document was found in a drive's archive."},
    [REASON_MAYBE_FORMED] = {"maybe_formed",
                             "A drive holds a document that the store has forgotten, and that "
                             "may be this receipt."},
    [REASON_WRITTEN_OFF] = {"written_off",
                            "It may have been formed on a drive that has been written off."},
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
    [REASON_SPENT] = {"spent", "The drive is about to expire or fill up, and takes no receipts."},
    [REASON_OFD_BEHIND] = {"ofd_behind", "The OFD has not confirmed all of the drive's documents."},
    [REASON_NO_NODE] = {"no_node", "No live node has the slot in its configuration."},
    [REASON_NODES_DISAGREE] =
        {"nodes_disagree", "A node's configuration differs from another's where they must agree."},
    [REASON_OUTAGE] = {"outage", "Slots of a device have been out of work for too long."},
    [REASON_STALLED] = {"stalled", "Receipts of a pool have waited too long for a slot."},
    [REASON_DRIVE_ENDING] = {"drive_ending", "Drives of a device must be replaced soon."},
    [REASON_OFD_BACKLOG] = {"ofd_backlog",
                            "Drives of a device hold documents that have not reached the OFD for "
                            "a day. After 30 days a drive stops."},
    [REASON_CLOCK_DRIFT] = {"clock_drift",
                            "Clocks of a device's registers are more than five minutes off."},
    [REASON_POOL_HELD] = {"pool_held",
                          "The store has gone back in time, and the pool forms nothing until it "
                          "is released."},
    [REASON_UNCLAIMED] = {"unclaimed",
                          "Drives hold documents that the store has forgotten, and whose receipts "
                          "have not been sent again."},
    [REASON_ARCHIVE_DIFFERS] =
        {"archive_differs", "The drive's archive does not agree with what the store has of it."},
    [REASON_FOUND_DIFFERS] = {"found_differs",
                              "The receipt had been formed under its id with another operation "
                              "or total."},
    [REASON_REPAIR] = {"repair", "A document exists that should not, and must be reversed."},
    [REASON_UNDELIVERED] = {"undelivered",
                            "A subscriber has refused an event, or its attempts have run out."},
    [REASON_SINK_DOWN] = {"sink_down", "A subscription's receiver takes nothing. Its events wait, "
                                       "and this closes when it is back."},
    [REASON_COMMAND_REJECTED] = {"command_rejected",
                                 "A source brought a command that cannot be accepted."},
    [REASON_SOURCE_DOWN] = {"source_down",
                            "A source cannot read from its broker. Its commands wait there."},
};

struct reason_words reason_words(enum reason reason)
{
    CHECK((size_t)reason < COUNT_OF(words));
    return words[reason];
}

bool reason_find(const char *code, enum reason *reason)
{
    for (size_t i = 0; code != NULL && i < COUNT_OF(words); i++) {
        if (text_equal(code, words[i].code)) {
            *reason = (enum reason)i;
            return true;
        }
    }
    return false;
}
