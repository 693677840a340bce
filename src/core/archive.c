#include "core/archive.h"

#include "base/text.h"

enum { BATCH_MAX = 256 }; /* documents of an unread drive that one entry accounts for */

void archive_begin(struct archive *archive, const struct ledger *ledger, uint32_t told)
{
    const struct attempt *attempt = &ledger->attempt;

    *archive = (struct archive){
        .ledger = ledger, .reached = ledger->last_number, .last_sign = ledger->last_sign};
    if (attempt->receipt == 0 || ledger->is_unread)
        return;

    /*
     * A drive that has gone back may have formed the receipt under a number that is accounted for,
     * and the newer documents alone would say "not formed". That number is the last, unless the
     * device told of a success under another, which may also be an old result told again.
     */
    archive->old =
        told > ledger->first_number && told <= ledger->last_number ? told : ledger->last_number;

    /* A shop's own tag may look like a marker, and then it proves nothing. */
    struct marker carried = marker_find(attempt->tags);
    if (strcmp(carried.text, marker_of(attempt->receipt_id).text) == 0)
        archive->marker = carried;
}

uint32_t archive_next(const struct archive *archive, uint32_t last_number)
{
    const struct ledger *ledger = archive->ledger;

    if (ledger->is_unread &&
        (archive->stray_count == STRAYS_MAX || archive->reached - ledger->last_number == BATCH_MAX))
        return 0;
    if (archive->reached < last_number)
        return archive->reached + 1;
    return archive->match_count == 0 ? archive->old : 0;
}

bool archive_agrees(struct bytes receipt, const struct attributes *attributes)
{
    return (attributes->operation == OPERATION_UNKNOWN ||
            attributes->operation == receipt_operation(receipt)) &&
           (attributes->total_kopecks < 0 ||
            attributes->total_kopecks == receipt_total_kopecks(receipt));
}

/* No crowd of foreign documents may hide a duplicate, nor of duplicates one to be confirmed. */
static bool is_graver(const struct stray *stray, const struct stray *other)
{
    if (stray->is_candidate != other->is_candidate)
        return stray->is_candidate;
    return stray->reason > other->reason;
}

/* In a full list the mildest gives way. */
static void list(struct archive *archive, const struct stray *stray)
{
    struct stray *mildest = archive->strays, left_out = *stray;

    if (archive->stray_count++ < STRAYS_MAX) {
        archive->strays[archive->stray_count - 1] = *stray;
        return;
    }
    for (struct stray *other = archive->strays; other < archive->strays + STRAYS_MAX; other++)
        if (!is_graver(other, mildest))
            mildest = other;
    if (is_graver(stray, mildest)) {
        left_out = *mildest;
        *mildest = *stray;
    }
    if (left_out.reason == REASON_DUPLICATE && !left_out.is_candidate) {
        CHECK(archive->unlisted_count < COUNT_OF(archive->unlisted));
        archive->unlisted[archive->unlisted_count++] = left_out;
    }
}

static void keep(struct archive *archive, struct stray stray, enum reason reason)
{
    stray.reason = reason;
    list(archive, &stray);
    if (reason > archive->gravest)
        archive->gravest = reason;
    if (reason > archive->gravest_unseen &&
        stray.attributes.number > archive->ledger->ruling.seen_number)
        archive->gravest_unseen = reason;
}

static bool is_match(const struct archive *archive, const struct document *document)
{
    const struct attempt *attempt = &archive->ledger->attempt;

    if (attempt->receipt == 0 || document->is_short)
        return false;
    if (archive->marker.text[0] != '\0')
        return strcmp(marker_find(document->tags).text, archive->marker.text) == 0;
    return receipt_matches(attempt->tags, document->tags);
}

static void add_match(struct archive *archive, struct stray seen)
{
    bool is_named = seen.attributes.number == archive->ledger->ruling.document;

    seen.is_candidate = true;
    if (++archive->match_count == 2 && !archive->is_confirmed)
        keep(archive, archive->match, REASON_DUPLICATE);
    if (archive->match_count == 1 || is_named)
        archive->match = seen;
    else
        keep(archive, seen, REASON_DUPLICATE);
    archive->is_confirmed |= is_named;
    if (archive->match_count == 1 &&
        !archive_agrees(archive->ledger->attempt.tags, &seen.attributes))
        keep(archive, seen, REASON_MISMATCH);
}

static void add_lookalike(struct archive *archive, struct stray seen)
{
    const struct ruling *ruling = &archive->ledger->ruling;

    if (seen.attributes.number == ruling->document) {
        add_match(archive, seen);
    } else if (ruling->document == 0 && seen.attributes.number <= ruling->seen_number) {
        keep(archive, seen, REASON_FOREIGN_DOCUMENT);
    } else {
        seen.is_candidate = true;
        archive->lookalike_count++;
        keep(archive, seen, REASON_LOOKALIKE);
    }
}

/* What the open attempt carried too, in whichever tag, is the shop's own and no marker. */
static bool names_another_receipt(const struct archive *archive, const struct marker *marker)
{
    struct bytes sent = archive->ledger->attempt.tags;

    return marker->text[0] != '\0' &&
           (sent.size == 0 || !memmem(sent.data, sent.size, marker->text, strlen(marker->text)));
}

static bool is_receipt(const struct document *document)
{
    return document->kind == DOCUMENT_RECEIPT || document->kind == DOCUMENT_CORRECTION;
}

/* Whether a document that is accounted for may since have become the open attempt's. */
static bool is_overwritten(const struct archive *archive, const struct document *document)
{
    const struct ledger *ledger = archive->ledger;
    const struct attributes *attributes = &document->attributes;

    if (!is_receipt(document))
        return false;
    if (attributes->number != ledger->last_number)
        return is_match(archive, document);
    if (archive->marker.text[0] != '\0' && is_match(archive, document))
        return true;
    return attributes->number > ledger->first_number && attributes->sign != ledger->last_sign &&
           archive_agrees(ledger->attempt.tags, attributes);
}

static void judge(struct archive *archive, const struct document *document, struct stray seen)
{
    const struct attempt *attempt = &archive->ledger->attempt;

    if (is_match(archive, document))
        add_match(archive, seen);
    else if (names_another_receipt(archive, &seen.marker))
        keep(archive, seen, REASON_DUPLICATE);
    else if (attempt->receipt != 0 && archive_agrees(attempt->tags, &seen.attributes))
        add_lookalike(archive, seen);
    else
        keep(archive, seen, REASON_FOREIGN_DOCUMENT);
}

void archive_add(struct archive *archive, uint32_t number, const struct document *document)
{
    struct stray seen = {.is_short = document->is_short,
                         .marker = marker_find(document->tags),
                         .attributes = document->attributes};

    archive->unlisted_count = 0;
    seen.attributes.number = number;
    TEXT_COPY(seen.attributes.serial, archive->ledger->serial);
    if (number <= archive->ledger->last_number) {
        archive->old = 0;
        if (is_overwritten(archive, document))
            keep(archive, seen, REASON_NUMBER_WENT_BACK);
        return;
    }
    archive->reached++;
    archive->last_sign = is_receipt(document) ? seen.attributes.sign : 0;
    if (archive->ledger->is_unread) {
        seen.reason = REASON_FOUND;
        seen.is_candidate = !marker_is_sure(document->tags);
        if (is_receipt(document))
            list(archive, &seen);
    } else if (is_receipt(document)) {
        judge(archive, document, seen);
    } else if (document->kind != DOCUMENT_REPORT) {
        keep(archive, seen, REASON_FOREIGN_DOCUMENT);
    }
}

struct verdict archive_verdict(const struct archive *archive)
{
    enum reason unseen = archive->gravest_unseen;

    if (archive->gravest == REASON_NUMBER_WENT_BACK)
        return (struct verdict){FINDING_UNSETTLED, REASON_NUMBER_WENT_BACK};
    if (archive->match_count == 0 && archive->ledger->attempt.other_serial[0] != '\0')
        return (struct verdict){FINDING_UNSETTLED, REASON_OTHER_DRIVE};

    /* Beside the receipt's own document, one that only looks like it is somebody else's. */
    if (archive->match_count == 1 || archive->is_confirmed)
        return (struct verdict){FINDING_FORMED,
                                unseen == REASON_LOOKALIKE ? REASON_FOREIGN_DOCUMENT : unseen};
    if (archive->match_count > 1 || archive->lookalike_count > 0)
        return (struct verdict){FINDING_UNSETTLED, archive->gravest};
    return (struct verdict){FINDING_NOT_FORMED, unseen};
}
