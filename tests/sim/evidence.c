#include "evidence.h"

#include "core/ledger.h"
#include "racks.h"
#include "tally.h"
#include "world.h"

static bool is_unusual(const struct paper *paper)
{
    return paper->origin != ORIGIN_KVIT || paper->has_echo;
}

static bool has_company(const struct paper *paper)
{
    return paper->order != NULL && paper->order->papers->next != NULL;
}

/* It was formed where kvit had lost sight of its attempt. */
static bool is_adrift(const struct paper *paper)
{
    return paper->is_excused || paper->is_forgotten;
}

static bool bears_out(const struct paper *paper, const char *finding)
{
    if (text_equal(finding, "found"))
        return paper->drive->was_unread;
    if (text_equal(finding, "number_went_back"))
        return paper->has_used_number;
    if (text_equal(finding, "mismatch"))
        return paper->origin == ORIGIN_FORGER;
    if (text_equal(finding, "duplicate"))
        return paper->order != NULL &&
               (is_unusual(paper) || has_company(paper) || is_adrift(paper));
    if (text_equal(finding, "lookalike"))
        return paper->origin == ORIGIN_STRANGER || racks_hides(paper);
    return text_equal(finding, "foreign_document") && (is_unusual(paper) || is_adrift(paper));
}

/* A forger's document is adopted from a block too, and then shown as found. */
static void check_documents(const struct json *review, const struct json *documents)
{
    for (size_t i = 0; i < json_count(documents); i++) {
        const char *finding = json_text(json_get(json_at(documents, i), "finding"));
        struct paper *paper = book_paper_in(json_at(documents, i));

        REQUIRE(paper != NULL && (bears_out(paper, finding) ||
                                  (text_equal(finding, "found") && paper->origin == ORIGIN_FORGER)),
                PROMISE_REASON, "review %lld takes document %lld for %s, which it is not",
                (long long)book_integer_at(review, "id"),
                (long long)book_integer_at(json_at(documents, i), "fiscal_document_number"),
                finding);
        if (paper == NULL || paper->was_shown)
            continue;
        paper->was_shown = true;
        if (paper->origin == ORIGIN_ECHO || paper->origin == ORIGIN_FORGER)
            tally("assumption",
                  paper->origin == ORIGIN_ECHO ? "run_twice_detected" : "forgery_detected");
    }
}

static void check_block(const struct json *review, enum reason kind)
{
    const struct json *evidence = json_get(review, "evidence");
    struct drive *drive = book_find_drive(json_text(json_get(evidence, "fn_number")));
    const char *found = json_text(json_get(json_get(evidence, "archive"), "fn_number"));
    size_t count = json_count(json_get(evidence, "documents"));
    bool is_true = count > 0;

    CHECK(drive != NULL);
    racks_look(drive->slot);
    if (kind == REASON_OTHER_DRIVE)
        is_true = book_find_drive(found) != NULL && book.slots[drive->slot].drive->earlier != NULL;
    if (kind == REASON_NUMBER_WENT_BACK)
        is_true = drive->was_wound_back;
    REQUIRE(is_true && drive->slot == plan_find_slot(json_text(json_get(review, "slot"))),
            PROMISE_REASON, "%s is blocked as %s for nothing", plan->slots[drive->slot].name,
            reason_words(kind).code);

    /* A full list is cut short, and stands for the documents that follow. */
    for (struct paper *paper = drive->papers; paper != NULL; paper = paper->earlier)
        paper->is_owed_notice &= count < STRAYS_MAX;
}

static void check_suspects(const struct json *review, const struct json *evidence)
{
    const struct json *documents = json_get(evidence, "documents");
    const struct order *order =
        book_find_receipt(json_text(json_get(review, "receipt")),
                          json_text(json_get(json_get(evidence, "store"), "external_id")));
    bool is_true = json_count(documents) > 0;

    for (size_t i = 0; i < json_count(documents); i++) {
        const struct paper *paper = book_paper_in(json_at(documents, i));

        is_true &= paper != NULL && paper->kopecks == order->kopecks;
    }
    REQUIRE(is_true, PROMISE_REASON, "no document looks like " ORDER, NUMBER(order));
}

/* Only a drive that was wound back has an archive that differs from what it once told. */
static void check_differences(const struct json *review, const struct json *evidence)
{
    const struct drive *drive = book_find_drive(json_text(json_get(evidence, "fn_number")));
    const struct json *first = json_at(json_get(evidence, "differences"), 0);

    CHECK(drive != NULL);
    racks_look(drive->slot);
    REQUIRE(drive->was_wound_back, PROMISE_REASON, "review %lld takes document %lld for %s in vain",
            (long long)book_integer_at(review, "id"),
            (long long)book_integer_at(first, "fiscal_document_number"),
            json_text(json_get(first, "difference")));
}

void evidence_note_review(const struct json *review)
{
    const struct json *evidence = json_get(review, "evidence");
    enum reason kind;

    CHECK(reason_find(json_text(json_get(review, "kind")), &kind));
    check_documents(review, json_get(evidence, "documents"));
    if (reason_is_block(kind) && kind != REASON_REFUSES_ALL)
        check_block(review, kind);
    if (kind == REASON_ARCHIVE_DIFFERS)
        check_differences(review, evidence);
    if (kind == REASON_MAYBE_FORMED)
        check_suspects(review, evidence);
    REQUIRE(!json_is_true(json_get(review, "overdue")) || book.has_clock_jumped ||
                book_integer_at(review, "age_ms") >= plan->overdue_ms,
            PROMISE_REASON, "review %lld is overdue too soon",
            (long long)book_integer_at(review, "id"));
}

void evidence_note_repair(const struct order *order, struct paper *surplus, int64_t event)
{
    REQUIRE(surplus != NULL && surplus->order == order && state_is_final(order->state) &&
                surplus != order->document,
            PROMISE_REPAIR, "a repair of " ORDER " is for no surplus document", NUMBER(order));
    if (surplus == NULL)
        return;
    REQUIRE(surplus->repair_event == 0, PROMISE_REPAIR, "document %u of drive %s has two repairs",
            surplus->number, surplus->drive->serial);
    surplus->repair_event = event;
    book.has_repairs = true;
}

struct order *evidence_note_reversal(struct paper *surplus, const char *id)
{
    CHECK(surplus != NULL);
    REQUIRE(surplus->repair_event != 0, PROMISE_REPAIR, "document %u is reversed with no repair",
            surplus->number);

    struct order *order = book_reverse(surplus);
    REQUIRE(order->id[0] == '\0' || text_equal(order->id, id), PROMISE_ONE_RECEIPT,
            "the reversal of document %u had the id %s, and now has %s", surplus->number, order->id,
            id);
    TEXT_COPY(order->id, id);
    return order;
}

/* Without a marker that can be read, only the attempt that formed it can tell whose it is. */
static bool is_owed_repair(const struct paper *paper)
{
    const struct order *order = paper->order;

    return order != NULL && order->version > 0 && order->document != paper &&
           paper->number > paper->drive->first_number && !racks_hides(paper) &&
           (order->marker_place != MARKER_NOWHERE || paper->origin == ORIGIN_FORGER ||
            !paper->drive->was_unread);
}

void evidence_note_level(int slot)
{
    const struct drive *drive = book.slots[slot].drive;

    for (struct paper *paper = drive->papers; paper != NULL; paper = paper->earlier) {
        REQUIRE(!paper->is_approved || (paper->reversal != NULL && paper->reversal->version > 0),
                PROMISE_REPAIR, "the repair of document %u of drive %s was approved in vain",
                paper->number, drive->serial);
        if (paper->is_erased || paper->has_used_number)
            continue;
        REQUIRE(!paper->is_owed_notice || paper->was_shown, PROMISE_NOTICED,
                "document %u of drive %s is somebody else's, and no review said so", paper->number,
                drive->serial);
        REQUIRE(paper->repair_event != 0 || !is_owed_repair(paper), PROMISE_REPAIR,
                "document %u of drive %s is surplus, and has had no repair", paper->number,
                drive->serial);
    }
}
