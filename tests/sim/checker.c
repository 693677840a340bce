#include "checker.h"

#include "backups.h"
#include "dispatch.h"
#include "drivers/shtrih/shtrih_command.h"
#include "network.h"
#include "racks.h"
#include "shops.h"
#include "tally.h"
#include "world.h"

static void require_no_paper(const struct order *order, enum promise promise, const char *claim)
{
    for (const struct paper *paper = order->papers; paper != NULL; paper = paper->next)
        REQUIRE(!book_counts(paper), promise, ORDER " %s, but drive %s has it as document %u",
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
    if (order == book_root(open))
        order = open;

    /* A write-off may be stored between a claim and its slot's hearing of it. */
    bool is_abandoned = order->reason == REASON_WRITTEN_OFF && order->slot == slot;
    REQUIRE(order == open || is_abandoned, PROMISE_ATTEMPT,
            ORDER " goes to %s with no attempt on the disk", NUMBER(order), plan->slots[slot].name);
    REQUIRE(!order->was_sent, PROMISE_ATTEMPT, ORDER " is sent twice in one attempt",
            NUMBER(order));
    REQUIRE(!racks_awaits_close(slot), PROMISE_FENCED,
            ORDER " is open on %s while an earlier receipt's close is on its way", NUMBER(order),
            plan->slots[slot].name);
    order->was_sent = true;
}

void checker_note_command(int slot, const char *body)
{
    note_command(slot, bytes_of_text(body), strstr(body, "getFnDocument") != NULL);
}

void checker_note_frame(int slot, struct bytes payload)
{
    struct bytes rest = payload;

    note_command(slot, payload, shtrih_command_take(&rest) == SHTRIH_BEGIN_READING);
}

static bool is_loose(const struct book_slot *slot, const struct order *order)
{
    for (size_t i = 0; i < BUFFER_COUNT(&slot->loose, struct order *); i++)
        if (BUFFER_ITEMS(&slot->loose, struct order *)[i] == order)
            return true;
    return false;
}

static void check_formed(struct paper *paper)
{
    const struct book_slot *slot = &book.slots[paper->drive->slot];
    const struct order *order = paper->order;
    const struct paper *reversed = order->reverses;

    REQUIRE(paper->kopecks == order->kopecks, PROMISE_DONE, ORDER " is formed for another sum",
            NUMBER(order));
    REQUIRE(reversed == NULL || (paper->operation != reversed->operation &&
                                 (paper->operation <= OPERATION_SELL_REFUND) ==
                                     (reversed->operation <= OPERATION_SELL_REFUND)),
            PROMISE_REPAIR, ORDER " is not the opposite of what it reverses", NUMBER(order));
    if (reversed != NULL && reversed->order->document != NULL &&
        reversed->order->document->reversal != NULL)
        require_no_paper(reversed->order->document->reversal, PROMISE_REPAIR,
                         "is the first of two reversals");
    if (is_loose(slot, order)) {
        paper->is_forgotten = true;
        paper->is_excused = slot->was_written_off;
        tally("effect", paper->is_excused ? "formed_after_write_off" : "formed_after_restore");
    } else {
        REQUIRE(slot->attempt == order, PROMISE_FENCED,
                "drive %s forms " ORDER ", which has no attempt open there", paper->drive->serial,
                NUMBER(order));
    }
    if (paper->is_excused)
        return;
    require_no_paper(order, PROMISE_ONE_DOCUMENT, "is formed");
    REQUIRE(order->state != STATE_FAILED && order->state != STATE_CANCELLED, PROMISE_NONE,
            ORDER " is formed though it is %s", NUMBER(order), state_name(order->state));
    if (paper->has_used_number)
        tally(paper->is_buried ? "assumption" : "effect",
              paper->is_buried ? "number_buried" : "last_number_reused");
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
    if (paper->origin == ORIGIN_KVIT)
        check_formed(paper);
    paper->next = order->papers;
    order->papers = paper;
}

/* The store */

void checker_note_block(int slot, enum reason reason)
{
    TRACE("store: %s is blocked: %s", plan->slots[slot].name, reason_words(reason).code);
    if (reason == REASON_REFUSES_ALL) {
        REQUIRE(racks_refusals(slot) >= book.slots[slot].refusals_blamed + 3 ||
                    (book.reversals.size > 0 && book.has_rack_clock_jumped),
                PROMISE_REASON, "%s is taken out for fewer than three refusals",
                plan->slots[slot].name);
        book.slots[slot].refusals_blamed += 3;
    }
    book.slots[slot].blocks++;
}

static bool was_followed_by_block(const struct paper *paper)
{
    return book.slots[paper->drive->slot].blocks > paper->blocks_before;
}

/* A document that is found in an archive needs no block: what follows it gets a repair. */
static void check_done(struct order *order, struct paper *document)
{
    const struct paper *echo = NULL;

    REQUIRE(document != NULL && document->order == order, PROMISE_DONE,
            ORDER " is done, and not as a document that a drive has formed for it", NUMBER(order));
    order->document = document;
    if (order->reverses != NULL) {
        tally("effect", order->reason == REASON_FOUND ? "reversal_found" : "reversal_formed");
        backups_may_restore();
    }
    if (order->reason == REASON_FOUND || document == NULL)
        return;
    REQUIRE(document->origin != ORIGIN_FORGER || was_followed_by_block(document), PROMISE_DONE,
            ORDER " is done by a forgery, unseen", NUMBER(order));
    for (const struct paper *paper = order->papers; paper != NULL; paper = paper->next) {
        if (paper->origin == ORIGIN_ECHO)
            echo = paper;
        if (!paper->has_echo || !book_counts(paper) || paper->has_used_number || echo == NULL ||
            echo->is_erased)
            continue;
        REQUIRE(was_followed_by_block(paper), PROMISE_ONE_DOCUMENT,
                "drive %s formed " ORDER " twice, and its slot goes on", paper->drive->serial,
                NUMBER(order));
    }
    document->drive->is_worked = true;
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

/* A reversal names its original's day, which a register whose clock is behind takes for the future.
 */
static bool may_be_refused(const struct order *order)
{
    return racks_refusals(order->slot) > order->refusals_before ||
           (order->reverses != NULL && book.has_rack_clock_jumped);
}

static void check_verdict(const struct order *order, const struct checker_change *change)
{
    tally("verdict", verdict_of(order, change));
    if (change->reason == REASON_WRITTEN_OFF) {
        buffer_add(&book.slots[order->slot].loose, &order, sizeof(struct order *));
        book.slots[order->slot].was_written_off = true;
    }
    REQUIRE(change->reason != REASON_RESTORED || book.restores > 0, PROMISE_REASON,
            ORDER " is taken back, with no restore", NUMBER(order));
    if (change->state == STATE_DONE || change->reason == REASON_DOUBT ||
        change->reason == REASON_WRITTEN_OFF || change->reason == REASON_RESTORED)
        return;
    require_no_paper(order, PROMISE_FENCED, "is found not formed");
    REQUIRE(change->reason != REASON_REFUSED || may_be_refused(order), PROMISE_REASON,
            ORDER " counts as refused, and was not", NUMBER(order));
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
    REQUIRE(book.slots[slot].mode == MODE_WORKING || book.slots[slot].mode_before == MODE_WORKING,
            PROMISE_SLOT, "%s claims " ORDER " while it is told not to", plan->slots[slot].name,
            NUMBER(order));
    dispatch_check_claim(order, slot);
    network_release_stranded(slot, 0);
    book.slots[slot].loose.size = 0;
    book.slots[slot].was_written_off = false;
    book.slots[slot].attempt = order;
    order->was_claimed = true;
    order->slot = slot;
    order->attempts++;
    order->was_sent = order->was_looked_for = false;
    order->refusals_before = racks_refusals(slot);
}

/* A backup from before an approval makes it be given again. */
static void note_approval(struct order *reversal)
{
    tally_add("effect", "reversal_approved_again", reversal->was_approved);
    reversal->was_approved = true;
    if (world_one_in(2))
        backups_may_take();
    else
        backups_may_restore();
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
    } else if (change->reason == REASON_FOUND) {
        tally("verdict", order->state == STATE_REVIEW ? "found_in_review" : "found");
    } else {
        dispatch_check_change(order, change->state, change->reason);
    }
    if (order->version == 0)
        order->sequence = ++book.accepted;
    if (order->version == 0 && order->reverses != NULL)
        note_approval(order);
    order->was_refused |= order->was_claimed && may_be_refused(order);
    order->was_suspected |= change->reason == REASON_MAYBE_FORMED;
    order->version = change->version;
    order->state = change->state;
    order->reason = change->reason;

    if (order->state == STATE_DONE)
        check_done(order, change->document);
    else if (state_is_final(order->state) || order->reason == REASON_POISON)
        require_no_paper(order, PROMISE_NONE, "is said to have no document");
    if (order->state == STATE_FAILED && order->reverses == NULL)
        shops_follow(order);
}

/* The API */

static void check_document(const struct order *order, const struct json *document)
{
    const struct paper *paper = book_paper_in(document);
    int64_t kopecks;

    REQUIRE(paper != NULL && paper == order->document &&
                json_decimal(json_get(document, "total"), 2, &kopecks) == DECIMAL_EXACT &&
                kopecks == paper->kopecks,
            PROMISE_DONE, ORDER " is done as document %lld, which is not its own", NUMBER(order),
            (long long)book_integer_at(document, "fiscal_document_number"));
}

void checker_note_receipt(struct order *order, const struct json *receipt)
{
    const char *id = json_text(json_get(receipt, "id"));
    int64_t version = book_integer_at(receipt, "version");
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
