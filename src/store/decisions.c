#include "store/decisions.h"

#include "store/deliveries.h"
#include "store/differences.h"
#include "store/drives.h"
#include "store/finds.h"
#include "store/receipts.h"
#include "store/recovery.h"
#include "store/rejections.h"
#include "store/repairs.h"
#include "store/reviews.h"
#include "store/slots.h"
#include "store/trail.h"

struct decision *decision_begin(struct job *job)
{
    struct decision *decision = CONTAINER_OF(job, struct decision, job);

    decision->result = DECISION_NO_SUBJECT;
    decision->refusal = NULL;
    return decision;
}

void decision_conclude(struct commit *commit, struct decision *decision, const char *refusal,
                       struct trail_record record)
{
    decision->refusal = refusal;
    decision->result = refusal == NULL ? DECISION_MADE : DECISION_REFUSED;
    record.at_ms = decision->job.now_ms;
    record.operator_name = decision->operator_name;
    record.comment = decision->comment;
    if (refusal == NULL)
        trail_add(commit, &record);
}

/* Reviews. Each step returns NULL, or why it is refused, having changed nothing. */

static struct ruling ruling_on(const struct review *review, uint32_t document)
{
    struct ruling ruling = {.document = document};

    for (size_t i = 0; i < review->stray_count; i++)
        ruling.seen_number =
            (uint32_t)greater(ruling.seen_number, review->strays[i].attributes.number);
    return ruling;
}

static const char *confirm_unseen(struct commit *commit, const struct resolve_job *job)
{
    const struct review *review = &job->review;
    struct attributes document = job->document;

    if (document.serial[0] != '\0' && !text_equal(document.serial, review->serial))
        return "must be of the drive that was written off";
    if (document.number <= review->recorded_number && review->cause != REASON_NUMBER_WENT_BACK)
        return "must come after the drive's last recorded document";
    if (document.sign == 0 || document.time.seconds == 0)
        return "needs its fiscal_document_attribute and receipt_datetime, as the OFD has them";
    document.operation = review->about.operation;
    document.total_kopecks = review->about.total_kopecks;
    receipts_apply(commit, review->receipt,
                   &(struct change){.input = LIFE_FOUND,
                                    .now_ms = job->decision.job.now_ms,
                                    .slot = review->slot,
                                    .drive = review->drive,
                                    .attributes = &document});
    return NULL;
}

static const char *confirm(struct commit *commit, const struct resolve_job *job, int64_t now_ms)
{
    static const char unknown[] = "must be one document of the evidence that may be this receipt, "
                                  "and that no other receipt has";
    const struct review *review = &job->review;
    const struct attributes *named = &job->document;

    if (review->kind == REASON_WRITTEN_OFF)
        return confirm_unseen(commit, job);
    if (!reason_is_block(review->kind))
        return finds_confirm(commit, review, named->serial, named->number, now_ms) ? NULL : unknown;
    if (!review_has_candidate(review, named->serial, named->number))
        return unknown;
    drives_unblock(commit, review->drive, ruling_on(review, named->number), now_ms);
    return NULL;
}

static const char *reject(struct commit *commit, const struct review *review, int64_t now_ms)
{
    enum finds_view view = finds_look(commit, review->about.pool, review->about.id, now_ms);

    if (view == FINDS_FORMED)
        return "The receipt's document has been found, and it is done.";
    if (view == FINDS_UNSURE)
        return "The receipt may have been formed in a time that the store has forgotten. Settle "
               "its pool's hold and the unclaimed documents first.";
    receipts_apply(commit, review->receipt,
                   &(struct change){.input = LIFE_REJECT, .now_ms = now_ms});
    return NULL;
}

static const char *act(struct commit *commit, const struct resolve_job *job, int64_t now_ms)
{
    const struct review *review = &job->review;

    switch (job->action) {
    case ACTION_RESUME:
    case ACTION_RECHECK:
        if (review->kind == REASON_ARCHIVE_DIFFERS)
            return differences_recheck(commit, review);
        drives_unblock(commit, review->drive, (struct ruling){0}, now_ms);
        if (job->action == ACTION_RESUME && review->kind == REASON_OTHER_DRIVE)
            drives_let_go(commit, review->drive, false, now_ms);
        return NULL;
    case ACTION_CONFIRM:
        return confirm(commit, job, now_ms);
    case ACTION_DISOWN:
        if (review->kind == REASON_MAYBE_FORMED)
            finds_disown(commit, review, now_ms);
        else
            drives_unblock(commit, review->drive, ruling_on(review, 0), now_ms);
        return NULL;
    case ACTION_RETRY:
        if (review->kind == REASON_COMMAND_REJECTED)
            rejections_retry(commit, review);
        else
            receipts_apply(commit, review->receipt,
                           &(struct change){.input = LIFE_RETRY, .now_ms = now_ms});
        return NULL;
    case ACTION_REJECT:
        return review->kind == REASON_COMMAND_REJECTED ? NULL : reject(commit, review, now_ms);
    case ACTION_WRITE_OFF:
        return drives_write_off(commit, review->drive, now_ms);
    case ACTION_APPROVE:
        return repairs_approve(commit, review, now_ms);
    case ACTION_DISMISS:
        if (review->kind == REASON_UNCLAIMED)
            finds_dismiss(commit, review);
        return NULL;
    case ACTION_RELEASE:
        return recovery_release(commit, review->subject);
    case ACTION_REDELIVER:
    case ACTION_DISCARD:
        deliveries_decide(commit, review, job->action == ACTION_REDELIVER, now_ms);
        return NULL;
    case ACTION_COUNT:
        break;
    }
    UNREACHABLE();
}

static struct trail_record trail_of(struct commit *commit, const struct review *review,
                                    const char *action, const char *detail)
{
    const char *subject = review->subject != NULL ? review->subject : review->slot;

    if (review->receipt != 0)
        subject = arena_copy_text(&commit->arena, uuid_format(review->about.id).text);
    return (struct trail_record){.action = action,
                                 .review = review->id,
                                 .review_version = review->version,
                                 .subject = subject,
                                 .detail = detail};
}

/* A repair is in sight until its reversal is formed, and a command until it is accepted. */
static bool stays_open(const struct review *review, enum review_action action)
{
    return action == ACTION_APPROVE ||
           (action == ACTION_RETRY && review->kind == REASON_COMMAND_REJECTED);
}

static void resolve(struct commit *commit, struct job *base)
{
    struct resolve_job *job = CONTAINER_OF(decision_begin(base), struct resolve_job, decision);
    struct decision *decision = &job->decision;
    struct review *review = &job->review;

    if (!reviews_read(commit, job->id, review))
        return;
    decision->result = DECISION_OUTDATED;
    if (review->closed_ms != 0 || (job->version != 0 && job->version != review->version))
        return;
    decision->result = DECISION_NOT_ALLOWED;
    if (review_consequence(review, job->action) == NULL)
        return;

    const char *detail = reason_words(review->kind).code;
    if (job->action == ACTION_CONFIRM)
        detail = arena_format(&commit->arena, "%s, document %u", detail, job->document.number);
    decision_conclude(commit, decision, act(commit, job, base->now_ms),
                      trail_of(commit, review, review_action_name(job->action), detail));
    if (decision->result == DECISION_REFUSED && job->action == ACTION_CONFIRM)
        decision->result = DECISION_BAD_DOCUMENT;

    if (decision->result == DECISION_MADE && !stays_open(review, job->action))
        reviews_close(commit, job->id, base->now_ms);
    reviews_read(commit, job->id, review);
}

void store_resolve_review(struct store *store, struct resolve_job *job)
{
    static const struct job_kind kind = {.run = resolve};

    store_submit(store, &job->decision.job, &kind);
}

static void assign(struct commit *commit, struct job *base)
{
    struct assign_job *job = CONTAINER_OF(decision_begin(base), struct assign_job, decision);

    if (!reviews_read(commit, job->id, &job->review))
        return;
    job->decision.result = DECISION_OUTDATED;
    if (job->review.closed_ms != 0)
        return;
    job->review.owner = job->owner;
    DB_RUN(commit->db, NULL, "UPDATE reviews SET owner = $2 WHERE id = $1", db_integer(job->id),
           db_text(job->owner));
    decision_conclude(commit, &job->decision, NULL,
                      trail_of(commit, &job->review, "assign", job->owner));
}

void store_assign_review(struct store *store, struct assign_job *job)
{
    static const struct job_kind kind = {.run = assign};

    store_submit(store, &job->decision.job, &kind);
}

/* Slots and drives */

static const struct {
    const char *name;
    enum mode mode;
} orders[ORDER_COUNT] = {
    [ORDER_PAUSE] = {"pause", MODE_PAUSED},
    [ORDER_RESUME] = {"resume", MODE_WORKING},
    [ORDER_RETIRE] = {"retire", MODE_RETIRING},
    [ORDER_ADOPT] = {"adopt", MODE_WORKING},
};

const char *slot_order_name(enum slot_order order)
{
    return orders[order].name;
}

static const char *obey(struct commit *commit, const struct order_job *job)
{
    const struct slot_record *slot = job->slot;
    enum mode mode = orders[job->order].mode;

    if (mode == MODE_RETIRING && slot->drive.id == 0)
        mode = MODE_VACANT;
    if (mode == slot->mode)
        return NULL;
    if (job->order == ORDER_ADOPT && slot->mode != MODE_VACANT)
        return "The slot is not vacant. Retire its drive first, or resume it.";
    if (job->order != ORDER_ADOPT && slot->mode == MODE_VACANT)
        return "The slot is vacant. Put a drive in it, and adopt that.";
    slots_set_mode(commit, slot->name, mode, job->decision.job.now_ms);
    return NULL;
}

static void order(struct commit *commit, struct job *base)
{
    struct order_job *job = CONTAINER_OF(decision_begin(base), struct order_job, decision);

    job->slot = slots_read(commit, job->name);
    if (job->slot == NULL)
        return;
    decision_conclude(commit, &job->decision, obey(commit, job),
                      (struct trail_record){.action = slot_order_name(job->order),
                                            .subject = job->name,
                                            .detail = job->slot->drive.serial});
    job->slot = slots_read(commit, job->name);
}

void store_order_slot(struct store *store, struct order_job *job)
{
    static const struct job_kind kind = {.run = order};

    store_submit(store, &job->decision.job, &kind);
}

static void write_off(struct commit *commit, struct job *base)
{
    struct drive_job *job = CONTAINER_OF(decision_begin(base), struct drive_job, decision);

    if (!drives_read(commit, job->serial, &job->drive))
        return;
    decision_conclude(commit, &job->decision, drives_write_off(commit, job->drive.id, base->now_ms),
                      (struct trail_record){.action = review_action_name(ACTION_WRITE_OFF),
                                            .subject = job->drive.slot,
                                            .detail = job->serial});
    drives_read(commit, job->serial, &job->drive);
}

void store_write_off_drive(struct store *store, struct drive_job *job)
{
    static const struct job_kind kind = {.run = write_off};

    store_submit(store, &job->decision.job, &kind);
}
