#include "intake/intake.h"

#include <stdlib.h>

#include "base/memory.h"
#include "intake/allowance.h"
#include "intake/shared_limit.h"
#include "intake/waiters.h"
#include "store/accept.h"

/* The first three are shared limits. */
enum {
    PENDING_MAX = 20000, /* receipts on their way to the store; more are told to come back */
    WAITING_BYTES_MAX = 64 << 20, /* held in all; past it, a submission does not wait */
    HELD_BYTES_MAX = 96 << 20,    /* past it, a submission is told to come back */
    UNREADY_MS = 5000,
    BACKLOG_RETRY_S = 5,
};

struct intake {
    struct loop *loop;
    struct store *store;
    struct map allowances; /* by account name, in `arena` */
    struct arena arena;
    struct buffer scratch;
    struct waiters *waiters;
    struct shared_limit pending, held_bytes;
    int64_t unready_until_ms;
    bool is_closed;
};

struct submission {
    struct arena arena; /* holds all of it, itself included */
    struct intake *intake;
    struct submission_options options;
    struct allowance *allowance;
    int64_t now_ms, refused_for_ms;
    bool is_overloaded;

    struct answer *answers;
    size_t count;
    size_t text_bytes, held_bytes; /* the route keeps the text until it has answered */

    /* The commands that reach the store, and the answer of each. */
    struct accept_job job;
    struct answer **offered;

    struct waiter *waiter; /* only while it waits */
};

/* Reading commands */

static struct bytes keep_scratch(struct submission *submission)
{
    struct buffer *scratch = &submission->intake->scratch;
    struct bytes copy = arena_copy(&submission->arena, buffer_bytes(scratch));

    scratch->size = 0;
    return copy;
}

static bool names_foreign_slot(const struct command *command, const struct pool *pool)
{
    const char *slot = command->schedule.slot;

    return slot != NULL && !command->is_cancel &&
           !bsearch(&slot, pool->slots, pool->slot_count, sizeof slot, text_order);
}

static void note_no_slot(struct notes *faults, const char *slot)
{
    notes_add(faults, "/slot", "the pool has no slot \"%s\"", slot);
}

/* What would become of the command if its key were free. */
static enum admission judge(struct submission *submission, struct command *command,
                            const struct pool *pool)
{
    struct intake *intake = submission->intake;
    unsigned formats = store_pool(intake->store, pool->name)->formats;

    if (command->is_cancel && command->faults.count > 0)
        return ADMISSION_INVALID;
    if (command->is_cancel)
        return submission->options.is_dry_run ? ADMISSION_VALID : ADMISSION_CANCELLED;
    if (names_foreign_slot(command, pool) && !store_is_shared(intake->store))
        note_no_slot(&command->faults, command->schedule.slot);
    if (!command_complete(command, &pool->seller, formats != 0 ? formats : FORMAT_ANY,
                          submission->job.job.now_ms))
        return ADMISSION_INVALID;
    if (submission->options.is_dry_run)
        return ADMISSION_VALID;
    if (!allowance_has_room(submission->allowance, submission->options.caller, intake->store,
                            submission->now_ms))
        return ADMISSION_BACKLOG_FULL;
    submission->allowance->in_flight++;
    return ADMISSION_CREATED;
}

/* The new receipt, in the submission's own memory. */
static struct receipt_record keep_receipt(struct submission *submission,
                                          const struct command *command, const struct pool *pool)
{
    struct arena *arena = &submission->arena;
    struct receipt_record receipt = {
        .pool = arena_copy_text(arena, command->pool),
        .external_id = arena_copy_text(arena, command->external_id),
        .correlation_id = arena_copy_text(arena, command->correlation_id),
        .callback_url = arena_copy_text(arena, command->callback_url),
        .operation = receipt_operation(command->receipt),
        .is_correction = receipt_is_correction(command->receipt),
        .total_kopecks = receipt_total_kopecks(command->receipt),
        .formats = receipt_formats(command->receipt),
        .schedule = {arena_copy_text(arena, command->schedule.slot),
                     arena_copy_text(arena, command->schedule.after), command->schedule.priority,
                     pool->hold_ms > 0 ? submission->job.job.now_ms + pool->hold_ms : 0}};

    if (command->warnings.count > 0) {
        notes_write(&submission->intake->scratch, NULL, &command->warnings);
        receipt.warnings = (const char *)keep_scratch(submission).data;
    }
    return receipt;
}

static void add_offer(struct submission *submission, struct answer *answer,
                      const struct command *command, const struct pool *pool, struct bytes request)
{
    struct intake *intake = submission->intake;
    struct offer *offer = &submission->job.offers[submission->job.count];

    submission->offered[submission->job.count++] = answer;
    offer->given = keep_receipt(submission, command, pool);
    offer->given.id = store_receipt_id(intake->store, command->pool, command->external_id);
    offer->cancels = command->is_cancel;
    offer->checks_slot = names_foreign_slot(command, pool) && store_is_shared(intake->store);
    answer->may_repeat = command->may_repeat;
    if (!command->is_cancel)
        offer->fingerprint = arena_copy(
            &submission->arena, bytes_of(&command->fingerprint, sizeof command->fingerprint));
    offer->only_look_up =
        answer->admission != ADMISSION_CREATED && answer->admission != ADMISSION_CANCELLED;
    if (offer->only_look_up)
        return;
    offer->account = submission->options.caller->account->name;
    offer->request = arena_copy(&submission->arena, request);
    if (command->schedule.after != NULL)
        offer->predecessor =
            store_receipt_id(intake->store, command->pool, command->schedule.after);
    offer->patience_ms = pool->after_ms;
    (void)marker_apply(&intake->scratch, command->receipt, offer->given.id);
    offer->tags = keep_scratch(submission);
}

/* Reading takes many times the memory of what is kept, so it has an arena of its own. */
static void read_command(struct submission *submission, struct answer *answer,
                         const struct json *json, struct bytes text)
{
    struct arena arena = {0};
    struct command command;
    bool is_read = command_read(&command, &arena, &submission->options.route, json);
    const struct pool *pool =
        command.pool == NULL ? NULL : caller_pool(submission->options.caller, command.pool);

    answer->admission = ADMISSION_INVALID;
    answer->retry_after_s = BACKLOG_RETRY_S;
    if (pool != NULL) {
        answer->admission = judge(submission, &command, pool);
    } else if (command.pool != NULL) {
        answer->admission = ADMISSION_UNKNOWN_POOL;
        notes_add(&command.faults, "/pool", "the account has no pool \"%s\"", command.pool);
    }
    if (pool != NULL && command.external_id != NULL && (is_read || !command.is_cancel))
        add_offer(submission, answer, &command, pool, json_trim(text));

    answer->faults.arena = &submission->arena;
    for (const struct note *note = command.faults.first; note != NULL; note = note->next)
        notes_add(&answer->faults, note->pointer, "%s", note->detail);
    answer->faults.count = command.faults.count;
    arena_clear(&arena);
}

void submission_add(struct submission *submission, const struct json *json, struct bytes text)
{
    struct answer *answer = &submission->answers[submission->count++];

    submission->text_bytes += text.size;
    answer->is_dry_run = submission->options.is_dry_run;
    answer->retry_after_s = (submission->refused_for_ms + SECOND_MS - 1) / SECOND_MS;
    if (submission->is_overloaded)
        answer->admission = ADMISSION_UNAVAILABLE;
    else if (submission->refused_for_ms > 0)
        answer->admission = ADMISSION_RATE_LIMITED;
    else if (text.size > COMMAND_BYTES_MAX)
        answer->admission = ADMISSION_TOO_LARGE;
    else
        read_command(submission, answer, json, text);
}

/* Answering */

/* With 1 as its job goes to the store, and -1 as it comes back. */
static void count_pending(struct submission *submission, int64_t sign)
{
    shared_limit_add(&submission->intake->pending, &submission->allowance->pending,
                     sign * (int64_t)submission->job.count);
}

static void count_held(struct submission *submission, int64_t sign)
{
    shared_limit_add(&submission->intake->held_bytes, &submission->allowance->held_bytes,
                     sign * (int64_t)submission->held_bytes);
}

static void release(struct submission *submission)
{
    count_held(submission, -1);
    arena_clear(&submission->arena);
}

static void finish(struct submission *submission)
{
    submission->options.callback(submission->options.context, submission->answers,
                                 submission->count);
    release(submission);
}

static enum admission admission_of(const struct offer *offer)
{
    if (offer->cancels)
        return offer->result == OFFER_CONFLICT ? ADMISSION_TOO_LATE : ADMISSION_CANCELLED;
    if (offer->result == OFFER_CREATED)
        return ADMISSION_CREATED;
    return offer->result == OFFER_REPEAT ? ADMISSION_REPEAT : ADMISSION_CONFLICT;
}

static void take_results(struct submission *submission)
{
    count_pending(submission, -1);
    for (size_t i = 0; i < submission->job.count; i++) {
        const struct offer *offer = &submission->job.offers[i];
        struct answer *answer = submission->offered[i];

        /* A store that has gone back in time may have lost the receipt that was waited for. */
        bool is_forgotten = offer->result == OFFER_ABSENT && answer->record == &offer->record;

        if (!submission->job.job.succeeded || is_forgotten) {
            *answer = (struct answer){.admission = ADMISSION_UNAVAILABLE,
                                      .is_unfit = submission->job.job.is_unfit &&
                                                  submission->job.count == 1};
        } else if (offer->result == OFFER_UNDECIDED) {
            *answer = (struct answer){.admission = ADMISSION_UNDECIDED};
        } else if (offer->result == OFFER_ABSENT && offer->lacks_slot) {
            answer->admission = ADMISSION_INVALID;
            note_no_slot(&answer->faults, offer->given.schedule.slot);
        } else if (offer->result == OFFER_ABSENT && answer->admission == ADMISSION_VALID) {
            answer->record = &offer->given;
        } else if (offer->result != OFFER_ABSENT && answer->record == NULL) {
            answer->record = &offer->record;
            if (answer->may_repeat)
                answer->admission = admission_of(offer);
        }
    }
}

static void on_looked_up(struct job *job)
{
    struct submission *submission = CONTAINER_OF(job, struct submission, job.job);

    take_results(submission);
    finish(submission);
}

/* Waiting */

/* The receipts are read again, as they now stand. */
static void on_waited(void *context)
{
    struct submission *submission = context;

    submission->waiter = NULL;
    for (size_t i = 0; i < submission->job.count; i++) {
        submission->job.offers[i].only_look_up = true;
        submission->job.offers[i].checks_slot = false;
    }
    submission->job.job.done = on_looked_up;
    count_pending(submission, 1);
    store_accept(submission->intake->store, &submission->job);
}

void submission_stop_waiting(struct submission *submission)
{
    submission->options.wait_ms = 0;
    if (submission->waiter != NULL)
        waiter_end(submission->waiter);
}

/* False if there is nothing to wait for. */
static bool begin_waiting(struct submission *submission)
{
    struct intake *intake = submission->intake;
    int64_t receipts[SUBMISSION_MAX];
    size_t count = 0;

    if (submission->options.wait_ms == 0 || submission->options.is_dry_run || intake->is_closed ||
        !shared_limit_admits(&intake->held_bytes, submission->allowance->held_bytes,
                             WAITING_BYTES_MAX))
        return false;
    for (size_t i = 0; i < submission->count; i++) {
        const struct answer *answer = &submission->answers[i];

        if ((answer->admission == ADMISSION_CREATED || answer->admission == ADMISSION_REPEAT) &&
            !state_is_final(answer->record->life.state))
            receipts[count++] = answer->record->sequence;
    }
    if (count > 0)
        submission->waiter = waiter_new(intake->waiters, receipts, count,
                                        submission->options.wait_ms, on_waited, submission);
    return count > 0;
}

void intake_notice(struct intake *intake, const struct notice *notice)
{
    if (notice->kind == NOTICE_FINAL)
        waiters_notice(intake->waiters, notice->receipt);
}

/* Sending */

static void uncount_in_flight(struct submission *submission)
{
    for (size_t i = 0; i < submission->job.count; i++)
        submission->allowance->in_flight -= submission->offered[i]->admission == ADMISSION_CREATED;
}

static void on_accepted(struct job *job)
{
    struct submission *submission = CONTAINER_OF(job, struct submission, job.job);
    struct intake *intake = submission->intake;

    uncount_in_flight(submission);
    for (size_t i = 0; i < submission->job.count; i++) {
        if (job->succeeded && submission->job.offers[i].result == OFFER_CREATED) {
            submission->allowance->backlog += !submission->job.offers[i].cancels;
            intake->unready_until_ms = 0;
        }
    }
    if (!job->succeeded)
        intake->unready_until_ms = loop_now_ms(intake->loop) + UNREADY_MS;
    take_results(submission);
    if (!begin_waiting(submission))
        finish(submission);
}

void submission_send(struct submission *submission)
{
    submission->held_bytes = submission->text_bytes + submission->arena.size;
    count_held(submission, 1);
    count_pending(submission, 1);
    if (submission->job.count == 0)
        finish(submission);
    else
        store_accept(submission->intake->store, &submission->job);
}

void submission_drop(struct submission *submission)
{
    uncount_in_flight(submission);
    release(submission);
}

static struct allowance *allowance_of(struct intake *intake, const char *account)
{
    struct allowance *allowance = map_get(&intake->allowances, account);

    if (allowance == NULL) {
        allowance = arena_new(&intake->arena, 1, sizeof *allowance);
        allowance->account = arena_copy_text(&intake->arena, account);
        map_put(&intake->allowances, allowance->account, allowance);
    }
    return allowance;
}

static bool has_room_for(const struct intake *intake, const struct allowance *allowance)
{
    return shared_limit_admits(&intake->pending, allowance->pending, PENDING_MAX) &&
           shared_limit_admits(&intake->held_bytes, allowance->held_bytes, HELD_BYTES_MAX);
}

struct submission *submission_new(struct intake *intake, const struct submission_options *options,
                                  size_t count)
{
    const struct account *account = options->caller->account;
    struct arena arena = {0};
    struct submission *submission = arena_new(&arena, 1, sizeof *submission);

    CHECK(count <= SUBMISSION_MAX && !account->is_operator);
    submission->answers = arena_new(&arena, count, sizeof(struct answer));
    submission->offered = arena_new(&arena, count, sizeof(struct answer *));
    submission->job.offers = arena_new(&arena, count, sizeof(struct offer));
    submission->job.job = (struct job){.now_ms = loop_wall_ms(intake->loop), .done = on_accepted};
    submission->arena = arena;
    submission->intake = intake;
    submission->options = *options;
    submission->now_ms = loop_now_ms(intake->loop);
    submission->allowance = allowance_of(intake, account->name);
    submission->job.job.account = submission->allowance->account;
    submission->is_overloaded = intake->is_closed || !has_room_for(intake, submission->allowance);
    if (!submission->is_overloaded)
        submission->refused_for_ms =
            allowance_charge_ms(submission->allowance, account, count, submission->now_ms);
    return submission;
}

/* The intake */

struct intake *intake_new(struct loop *loop, struct store *store)
{
    struct intake *intake = memory_new(1, sizeof *intake);

    intake->loop = loop;
    intake->store = store;
    intake->waiters = waiters_new(loop);
    return intake;
}

bool intake_is_ready(const struct intake *intake)
{
    return !intake->is_closed && !store_is_cut_off(intake->store) &&
           loop_now_ms(intake->loop) >= intake->unready_until_ms;
}

void intake_close(struct intake *intake)
{
    intake->is_closed = true;
    waiters_end_all(intake->waiters);
}

void intake_free(struct intake *intake)
{
    if (intake == NULL)
        return;
    waiters_free(intake->waiters);
    buffer_clear(&intake->scratch);
    map_clear(&intake->allowances, NULL);
    arena_clear(&intake->arena);
    free(intake);
}
