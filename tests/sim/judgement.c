#include "judgement.h"

#include "racks.h"
#include "tally.h"
#include "world.h"

bool judgement_is_needless(enum review_action action)
{
    return action == ACTION_RESUME || action == ACTION_RECHECK || action == ACTION_WRITE_OFF ||
           action == ACTION_RELEASE;
}

/* Of two documents with a receipt's marker one must be named, even if both are forgeries. */
static void judge_candidates(struct judgement *judgement, const struct order *order,
                             const struct json *documents)
{
    struct paper *forgery = NULL;

    for (size_t i = 0; i < json_count(documents); i++) {
        struct paper *paper = book_paper_in(json_at(documents, i));

        if (paper == NULL || paper->order != order ||
            !json_is_true(json_get(json_at(documents, i), "candidate")))
            continue;
        if (paper->origin == ORIGIN_FORGER)
            forgery = paper;
        else if (judgement->paper == NULL || world_one_in(3))
            judgement->paper = paper;
    }
    judgement->allows[ACTION_DISOWN] &= judgement->paper == NULL;
    if (judgement->paper == NULL && !judgement->allows[ACTION_DISOWN])
        judgement->paper = forgery;
}

/* Its own document need not be among the few that are listed. */
static void judge_suspects(struct judgement *judgement, const struct order *order,
                           const struct json *documents)
{
    judge_candidates(judgement, order, documents);
    for (struct paper *paper = order->papers; paper != NULL; paper = paper->next) {
        if (book_counts(paper)) {
            judgement->paper = paper;
            judgement->allows[ACTION_DISOWN] = false;
        }
    }
}

/* A document that cannot be named here is the exception that a write-off is allowed. */
static void judge_written_off(struct judgement *judgement, const struct order *order,
                              const struct json *evidence)
{
    const struct drive *drive = book_find_drive(json_text(json_get(evidence, "fn_number")));
    int64_t recorded = book_integer_at(json_get(evidence, "store"), "last_document_number");
    bool went_back = text_equal(json_text(json_get(evidence, "cause")), "number_went_back");

    for (struct paper *paper = order->papers; paper != NULL; paper = paper->next)
        if (paper->drive == drive && paper->origin == ORIGIN_KVIT && !paper->is_erased &&
            (paper->number > recorded || went_back))
            judgement->paper = paper;
    if (judgement->paper != NULL) {
        judgement->allows[ACTION_RETRY] = judgement->allows[ACTION_REJECT] = false;
        return;
    }
    for (struct paper *paper = order->papers; paper != NULL; paper = paper->next) {
        if (book_counts(paper) && !paper->is_forgotten) {
            paper->is_excused = true;
            tally("assumption", "beyond_confirming");
        }
    }
}

/* Whether a shop has yet to claim a document that only a person can tell for its own. */
static bool has_unmarked_claims(void)
{
    for (int64_t number = 1; number <= book_order_count(); number++) {
        const struct order *order = book_order(number);

        if (order->state == STATE_DONE || (order->reverses != NULL && order->version == 0))
            continue;
        for (const struct paper *paper = order->papers; paper != NULL; paper = paper->next)
            if (book_counts(paper) && (order->marker_place == MARKER_NOWHERE || racks_hides(paper)))
                return true;
    }
    return false;
}

static bool is_reversed_unseen(const struct paper *reversed)
{
    for (const struct paper *paper =
             reversed == NULL || reversed->reversal == NULL ? NULL : reversed->reversal->papers;
         paper != NULL; paper = paper->next)
        if (racks_hides(paper) || !book_counts(paper))
            return true;
    return false;
}

/* Only a person can know of a forgotten reversal whose marker kvit cannot read. */
static void judge_repair(struct judgement *judgement, const struct json *documents)
{
    judgement->paper = book_paper_in(json_at(documents, 0));
    judgement->allows[ACTION_APPROVE] &= !is_reversed_unseen(judgement->paper) &&
                                         !is_reversed_unseen(judgement->paper->order->document);
    judgement->allows[ACTION_DISMISS] &= !judgement->allows[ACTION_APPROVE] || world_one_in(4);
}

struct judgement judgement_of(const struct json *review)
{
    const struct json *actions = json_get(review, "actions");
    const struct json *evidence = json_get(review, "evidence");
    const struct json *documents = json_get(evidence, "documents");
    const struct order *order =
        book_find_receipt(json_text(json_get(review, "receipt")),
                          json_text(json_get(json_get(evidence, "store"), "external_id")));
    struct judgement judgement = {0};
    enum review_action action;
    enum reason kind;

    CHECK(reason_find(json_text(json_get(review, "kind")), &kind));
    for (size_t i = 0; i < json_count(actions); i++) {
        CHECK(review_action_find(json_text(json_at(actions, i)), &action));
        judgement.allows[action] = true;
    }
    if (kind == REASON_MAYBE_FORMED || kind == REASON_PREDECESSOR_FAILED ||
        kind == REASON_PREDECESSOR_LATE)
        judge_suspects(&judgement, order, documents);
    else if (kind == REASON_WRITTEN_OFF)
        judge_written_off(&judgement, order, evidence);
    else if (kind == REASON_REPAIR)
        judge_repair(&judgement, documents);
    else if (kind == REASON_UNCLAIMED)
        judgement.allows[ACTION_DISMISS] = world_one_in(3) && !has_unmarked_claims();
    else if (judgement.allows[ACTION_CONFIRM])
        judge_candidates(&judgement, order, documents);
    judgement.allows[ACTION_CONFIRM] &= judgement.paper != NULL;

    /* Most doubts end by themselves, if they are left to. */
    judgement.allows[ACTION_WRITE_OFF] &= kind != REASON_DOUBT || world_one_in(10);
    return judgement;
}
