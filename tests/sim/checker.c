#include "checker.h"

#include "dispatch.h"
#include "drivers/shtrih/shtrih_command.h"
#include "drivers/shtrih/shtrih_frame.h"
#include "racks.h"
#include "shops.h"
#include "tally.h"
#include "world.h"

static int64_t integer_at(const struct json *object, const char *key)
{
    int64_t integer;

    return json_integer(json_get(object, key), 0, INT64_MAX, &integer) ? integer : -1;
}

/* Whether kvit answers for it: it sent it, and a wind-back has neither erased nor buried it. */
static bool counts(const struct paper *paper)
{
    racks_look(paper->drive->slot);
    return paper->origin == ORIGIN_KVIT && !paper->is_erased && !paper->has_used_number;
}

static void require_no_paper(const struct order *order, enum promise promise, const char *claim)
{
    for (const struct paper *paper = order->papers; paper != NULL; paper = paper->next)
        REQUIRE(!counts(paper), promise, ORDER " %s, but drive %s has it as document %u",
                NUMBER(order), claim, paper->drive->serial, paper->number);
}

/* The drives */

static void note_command(int slot, struct bytes command, bool reads_archive)
{
    struct order *order = book_find_order(command), *open = book.slots[slot].attempt;

    racks_look(slot);
    if (order == NULL) {
        if (open != NULL && reads_archive)
            open->was_looked_for = true;
        return;
    }
    REQUIRE(order == open, PROMISE_ATTEMPT, ORDER " goes to %s with no attempt on the disk",
            NUMBER(order), plan->slots[slot].name);
    REQUIRE(!order->was_sent, PROMISE_ATTEMPT, ORDER " is sent twice in one attempt",
            NUMBER(order));
    order->was_sent = true;
}

void checker_note_command(int rack, const char *unit, const char *body)
{
    int64_t number;

    CHECK(text_to_integer(unit, 1, plan->racks[rack].slot_count, &number));
    note_command(plan->racks[rack].first_slot + (int)number - 1, bytes_of_text(body),
                 strstr(body, "getFnDocument") != NULL);
}

void checker_note_bytes(int slot, struct bytes sent)
{
    struct shtrih_reader reader = {plan->racks[plan->slots[slot].rack].link};

    for (size_t i = 0; i < sent.size; i++) {
        if (shtrih_frame_read(&reader, sent.data[i]) != SHTRIH_TOKEN_FRAME)
            continue;

        struct bytes request = reader.payload;
        note_command(slot, reader.payload, shtrih_command_take(&request) == SHTRIH_BEGIN_READING);
    }
    buffer_clear(&reader.frame);
}

void checker_note_paper(struct paper *paper)
{
    static const char *const origins[] = {[ORIGIN_KVIT] = "kvit's",
                                          [ORIGIN_ECHO] = "an echo",
                                          [ORIGIN_STRANGER] = "a stranger's",
                                          [ORIGIN_FORGER] = "a forger's"};
    struct order *order = paper->order;

    TRACE("drive %s signs document %u: %s, " ORDER, paper->drive->serial, paper->number,
          origins[paper->origin], order == NULL ? 0 : NUMBER(order));
    if (order == NULL)
        return;
    if (paper->origin == ORIGIN_KVIT) {
        REQUIRE(book.slots[paper->drive->slot].attempt == order, PROMISE_FENCED,
                "drive %s forms " ORDER ", which has no attempt open there", paper->drive->serial,
                NUMBER(order));
        require_no_paper(order, PROMISE_ONE_DOCUMENT, "is formed");
        REQUIRE(order->state != STATE_FAILED && order->state != STATE_CANCELLED, PROMISE_NONE,
                ORDER " is formed though it is %s", NUMBER(order), state_name(order->state));
        REQUIRE(paper->kopecks == order->kopecks, PROMISE_DONE, ORDER " is formed for another sum",
                NUMBER(order));
        if (paper->has_used_number)
            tally("assumption", "number_reused");
    }
    paper->next = order->papers;
    order->papers = paper;
}

/* The store */

void checker_note_block(int slot, enum reason reason)
{
    TRACE("store: %s is blocked: %s", plan->slots[slot].name, reason_words(reason).code);
    if (reason == REASON_REFUSES_ALL) {
        REQUIRE(racks_refusals(slot) >= book.slots[slot].refusals_blamed + 3, PROMISE_REASON,
                "%s is taken out for fewer than three refusals", plan->slots[slot].name);
        book.slots[slot].refusals_blamed += 3;
    }
    book.slots[slot].blocks++;
    tally("block", reason_words(reason).code);
}

static bool was_followed_by_block(const struct paper *paper)
{
    return book.slots[paper->drive->slot].blocks > paper->blocks_before;
}

static void check_done(const struct order *order)
{
    const struct paper *echo = NULL;
    bool has_paper = false;

    for (const struct paper *paper = order->papers; paper != NULL; paper = paper->next) {
        has_paper |= paper->origin != ORIGIN_FORGER || was_followed_by_block(paper);
        if (paper->origin == ORIGIN_ECHO)
            echo = paper;
        if (!paper->has_echo || !counts(paper) || echo == NULL || echo->is_erased)
            continue;
        REQUIRE(was_followed_by_block(paper), PROMISE_ONE_DOCUMENT,
                "drive %s formed " ORDER " twice, and its slot goes on", paper->drive->serial,
                NUMBER(order));
    }
    REQUIRE(has_paper, PROMISE_DONE, ORDER " is done, and no drive has formed it", NUMBER(order));
    book.slots[order->slot].drive->is_worked |=
        order->papers != NULL && order->papers->drive == book.slots[order->slot].drive;
}

static const char *verdict_of(const struct order *order, const struct checker_change *change)
{
    int64_t code = change->device_code;

    if (change->state == STATE_DONE && order->state == STATE_REVIEW)
        return "formed_after_review";
    if (change->state == STATE_DONE)
        return order->was_looked_for ? "formed_by_archive" : "formed";
    if (change->state == STATE_FAILED)
        return "failed";
    if (change->reason == REASON_NOT_FORMED && ((code >= 117 && code <= 121) || code == 137))
        return "turned_away";
    return reason_words(change->reason).code;
}

static void check_verdict(const struct order *order, const struct checker_change *change)
{
    tally("verdict", verdict_of(order, change));
    if (change->state == STATE_DONE || change->reason == REASON_DOUBT)
        return;
    require_no_paper(order, PROMISE_FENCED, "is found not formed");
    REQUIRE(change->reason != REASON_REFUSED ||
                racks_refusals(order->slot) > order->refusals_before,
            PROMISE_REASON, ORDER " counts as refused, and was not", NUMBER(order));
    REQUIRE(change->reason != REASON_POISON || order->attempts >= plan->attempts_max,
            PROMISE_REASON, ORDER " is poison after %lld attempts", NUMBER(order),
            (long long)order->attempts);
}

static void open_attempt(struct order *order, int slot)
{
    REQUIRE(order->state == STATE_QUEUED && slot >= 0 && book_can_form(slot, order),
            PROMISE_ATTEMPT, ORDER " is claimed while %s, or by a slot that cannot form it",
            NUMBER(order), state_name(order->state));
    REQUIRE(book.slots[slot].attempt == NULL, PROMISE_ATTEMPT, "%s has two attempts open",
            plan->slots[slot].name);
    dispatch_check_claim(order, slot);
    book.slots[slot].attempt = order;
    order->was_claimed = true;
    order->slot = slot;
    order->attempts++;
    order->was_sent = order->was_looked_for = false;
    order->refusals_before = racks_refusals(slot);
}

void checker_note_change(struct order *order, const struct checker_change *change)
{
    TRACE("store: " ORDER " version %lld is %s %s %s", NUMBER(order), (long long)change->version,
          state_name(change->state), change->slot < 0 ? "" : plan->slots[change->slot].name,
          change->reason == REASON_NONE ? "" : reason_words(change->reason).code);
    REQUIRE(change->version == order->version + 1, PROMISE_EVENTS,
            ORDER " goes from version %lld to %lld", NUMBER(order), (long long)order->version,
            (long long)change->version);
    REQUIRE(!state_is_final(order->state), PROMISE_FINAL, ORDER " was %s, and becomes %s",
            NUMBER(order), state_name(order->state), state_name(change->state));
    if (change->state == STATE_SENT) {
        open_attempt(order, change->slot);
    } else if (book_is_in_doubt(order)) {
        check_verdict(order, change);
        if (change->reason != REASON_DOUBT)
            book.slots[order->slot].attempt = NULL;
    } else if (change->reason == REASON_OPERATOR) {
        order->attempts = 0;
    } else {
        dispatch_check_change(order, change->state, change->reason);
    }
    if (order->version == 0)
        order->sequence = ++book.accepted;
    order->was_refused |=
        racks_refusals(order->slot) > order->refusals_before && order->was_claimed;
    order->version = change->version;
    order->state = change->state;
    order->reason = change->reason;

    if (order->state == STATE_DONE)
        check_done(order);
    else if (state_is_final(order->state) || order->reason == REASON_POISON)
        require_no_paper(order, PROMISE_NONE, "is said to have no document");
    if (order->state == STATE_FAILED)
        shops_follow(order);
}

/* The API */

static struct paper *paper_in(const struct json *document)
{
    return book_find_paper(json_text(json_get(document, "fn_number")),
                           integer_at(document, "fiscal_document_number"),
                           integer_at(document, "fiscal_document_attribute"));
}

static void check_document(const struct order *order, const struct json *document)
{
    const struct paper *paper = paper_in(document);
    int64_t kopecks;

    REQUIRE(paper != NULL && paper->order == order &&
                json_decimal(json_get(document, "total"), 2, &kopecks) == DECIMAL_EXACT &&
                kopecks == paper->kopecks,
            PROMISE_DONE, ORDER " is done as document %lld, which is not its own", NUMBER(order),
            (long long)integer_at(document, "fiscal_document_number"));
    if (paper != NULL && paper->origin == ORIGIN_FORGER)
        REQUIRE(was_followed_by_block(paper), PROMISE_DONE, ORDER " is done by a forgery, unseen",
                NUMBER(order));
}

void checker_note_receipt(struct order *order, const struct json *receipt)
{
    const char *id = json_text(json_get(receipt, "id"));
    int64_t version = integer_at(receipt, "version");
    enum state state;

    CHECK(id != NULL && state_find(json_text(json_get(receipt, "state")), &state));
    REQUIRE(version >= 1 && version <= order->version, PROMISE_STORED,
            ORDER " is shown at version %lld, and the disk has %lld", NUMBER(order),
            (long long)version, (long long)order->version);
    REQUIRE(order->id[0] == '\0' || text_equal(order->id, id), PROMISE_ONE_RECEIPT,
            ORDER " had the id %s, and now has %s", NUMBER(order), order->id, id);
    REQUIRE(state == order->state || (version < order->version && !state_is_final(state)),
            PROMISE_FINAL, ORDER " is shown as %s, and is %s", NUMBER(order), state_name(state),
            state_name(order->state));
    TEXT_COPY(order->id, id);
    if (state == STATE_DONE)
        check_document(order, json_get(receipt, "document"));
}

static bool is_unusual(const struct paper *paper)
{
    return paper->origin != ORIGIN_KVIT || paper->has_echo;
}

static bool bears_out(const struct paper *paper, const char *finding)
{
    bool was_forged = false;

    for (const struct paper *other = paper->order == NULL ? NULL : paper->order->papers;
         other != NULL; other = other->next)
        was_forged |= other->origin == ORIGIN_FORGER && other->drive == paper->drive;
    if (text_equal(finding, "number_went_back"))
        return paper->has_used_number;
    if (text_equal(finding, "mismatch"))
        return paper->origin == ORIGIN_FORGER;
    if (text_equal(finding, "duplicate"))
        return paper->order != NULL && (is_unusual(paper) || was_forged);
    if (text_equal(finding, "lookalike"))
        return paper->origin == ORIGIN_STRANGER || racks_hides(paper);
    return text_equal(finding, "foreign_document") && is_unusual(paper);
}

static void check_evidence(const struct json *review, struct drive *drive)
{
    enum { LISTED_MAX = 16 };
    const struct json *documents = json_get(json_get(review, "evidence"), "documents");
    size_t count = json_count(documents);

    for (size_t i = 0; i < count; i++) {
        const char *finding = json_text(json_get(json_at(documents, i), "finding"));
        struct paper *paper = paper_in(json_at(documents, i));

        REQUIRE(paper != NULL && bears_out(paper, finding), PROMISE_REASON,
                "review %lld takes document %lld for %s, which it is not",
                (long long)integer_at(review, "id"),
                (long long)integer_at(json_at(documents, i), "fiscal_document_number"), finding);
        if (paper == NULL || paper->was_shown)
            continue;
        paper->was_shown = true;
        if (paper->origin == ORIGIN_ECHO || paper->origin == ORIGIN_FORGER)
            tally("assumption",
                  paper->origin == ORIGIN_ECHO ? "run_twice_detected" : "forgery_detected");
    }

    /* A full list is cut short, and stands for the documents that follow. */
    for (size_t i = 0; count == LISTED_MAX && i < BUFFER_COUNT(&drive->papers, struct paper *); i++)
        BUFFER_ITEMS(&drive->papers, struct paper *)[i]->is_owed_notice = false;
}

static bool is_about_documents(const char *kind)
{
    for (enum reason reason = REASON_FOREIGN_DOCUMENT; reason <= REASON_OTHER_DRIVE; reason++)
        if (text_equal(kind, reason_words(reason).code))
            return true;
    return false;
}

void checker_note_review(const struct json *review)
{
    const struct json *evidence = json_get(review, "evidence");
    const char *kind = json_text(json_get(review, "kind"));
    struct drive *drive = book_find_drive(json_text(json_get(evidence, "fn_number")));
    bool is_true = json_count(json_get(evidence, "documents")) > 0;

    /* The others were checked when they opened. */
    if (!is_about_documents(kind))
        return;
    CHECK(drive != NULL);
    racks_look(drive->slot);
    if (text_equal(kind, "other_drive"))
        is_true = book.slots[drive->slot].drive != drive;
    if (text_equal(kind, "number_went_back"))
        is_true = drive->was_wound_back;
    REQUIRE(is_true && drive->slot == plan_find_slot(json_text(json_get(review, "slot"))),
            PROMISE_REASON, "%s is blocked as %s for nothing", plan->slots[drive->slot].name, kind);
    check_evidence(review, drive);
}

void checker_note_level(int slot)
{
    const struct drive *drive = book.slots[slot].drive;

    for (size_t i = 0; i < BUFFER_COUNT(&drive->papers, struct paper *); i++) {
        const struct paper *paper = BUFFER_ITEMS(&drive->papers, struct paper *)[i];

        REQUIRE(!paper->is_owed_notice || paper->was_shown || paper->is_erased ||
                    paper->has_used_number,
                PROMISE_NOTICED,
                "document %u of drive %s is somebody else's, and no review said so", paper->number,
                drive->serial);
    }
}
