#include "core/archive.h"

void archive_begin(struct archive *archive, const struct ledger *ledger, uint32_t told)
{
    const struct attempt *attempt = &ledger->attempt;

    *archive = (struct archive){.attempt = attempt, .reached = ledger->last_number};
    if (attempt->receipt == 0)
        return;

    /*
     * A success under a number that is already accounted for may be an old result told again. Or
     * the drive has reused that number, and the newer documents alone would say "not formed".
     */
    if (told > ledger->first_number && told <= ledger->last_number)
        archive->suspect = told;

    /* A shop's own tag may look like a marker, and then it proves nothing. */
    struct marker carried = marker_find(attempt->tags);
    if (strcmp(carried.text, marker_of(attempt->receipt_id).text) == 0)
        archive->marker = carried;
}

uint32_t archive_next(const struct archive *archive, uint32_t last_number)
{
    if (archive->suspect != 0)
        return archive->suspect;
    return archive->reached < last_number ? archive->reached + 1 : 0;
}

bool archive_agrees(struct bytes receipt, const struct attributes *attributes)
{
    return (attributes->operation == OPERATION_UNKNOWN ||
            attributes->operation == receipt_operation(receipt)) &&
           (attributes->total_kopecks < 0 ||
            attributes->total_kopecks == receipt_total_kopecks(receipt));
}

static void keep(struct archive *archive, struct stray stray, enum reason reason)
{
    stray.reason = reason;
    if (archive->stray_count < STRAYS_MAX)
        archive->strays[archive->stray_count] = stray;
    archive->stray_count++;
    if (reason > archive->gravest)
        archive->gravest = reason;
}

static bool is_match(const struct archive *archive, const struct document *document)
{
    if (archive->attempt->receipt == 0 || document->is_short)
        return false;
    if (archive->marker.text[0] != '\0')
        return strcmp(marker_find(document->tags).text, archive->marker.text) == 0;
    return receipt_matches(archive->attempt->tags, document->tags);
}

static void add_match(struct archive *archive, struct stray seen)
{
    if (++archive->match_count == 1) {
        archive->match = seen;
        if (!archive_agrees(archive->attempt->tags, &seen.attributes))
            keep(archive, seen, REASON_MISMATCH);
        return;
    }
    if (archive->match_count == 2)
        keep(archive, archive->match, REASON_DUPLICATE);
    keep(archive, seen, REASON_DUPLICATE);
}

/* What the open attempt carried too, in whichever tag, is the shop's own and no marker. */
static bool names_another_receipt(const struct archive *archive, const struct marker *marker)
{
    struct bytes sent = archive->attempt->tags;

    return marker->text[0] != '\0' &&
           (sent.size == 0 || !memmem(sent.data, sent.size, marker->text, strlen(marker->text)));
}

void archive_add(struct archive *archive, const struct document *document)
{
    const struct attempt *attempt = archive->attempt;
    struct stray seen = {.is_short = document->is_short,
                         .marker = marker_find(document->tags),
                         .attributes = document->attributes};

    if (archive->suspect != 0) {
        archive->suspect = 0;
        if (is_match(archive, document))
            keep(archive, seen, REASON_NUMBER_WENT_BACK);
        return;
    }
    archive->reached++;
    if (document->kind == DOCUMENT_REPORT)
        return;
    if (document->kind != DOCUMENT_OTHER) {
        if (is_match(archive, document)) {
            add_match(archive, seen);
            return;
        }
        if (names_another_receipt(archive, &seen.marker)) {
            keep(archive, seen, REASON_DUPLICATE);
            return;
        }
        if (attempt->receipt != 0 && archive_agrees(attempt->tags, &seen.attributes)) {
            archive->lookalike_count++;
            keep(archive, seen, REASON_LOOKALIKE);
            return;
        }
    }
    keep(archive, seen, REASON_FOREIGN_DOCUMENT);
}

struct verdict archive_verdict(const struct archive *archive)
{
    if (archive->gravest == REASON_NUMBER_WENT_BACK)
        return (struct verdict){FINDING_UNSETTLED, REASON_NUMBER_WENT_BACK};
    if (archive->match_count == 0 && archive->attempt->other_serial[0] != '\0')
        return (struct verdict){FINDING_UNSETTLED, REASON_OTHER_DRIVE};

    /* Beside the receipt's own document, one that only looks like it is somebody else's. */
    if (archive->match_count == 1 && archive->gravest == REASON_LOOKALIKE)
        return (struct verdict){FINDING_FORMED, REASON_FOREIGN_DOCUMENT};
    if (archive->match_count == 1)
        return (struct verdict){FINDING_FORMED, archive->gravest};
    if (archive->match_count > 1 || archive->lookalike_count > 0)
        return (struct verdict){FINDING_UNSETTLED, archive->gravest};
    return (struct verdict){FINDING_NOT_FORMED, archive->gravest};
}
