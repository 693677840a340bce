#include "store/accept.h"

#include "store/events.h"
#include "store/finds.h"
#include "store/receipts.h"
#include "store/reviews.h"
#include "store/waits.h"

struct step {
    struct offer *offer;
    int64_t now_ms;
    bool is_formed; /* a cancel, of a receipt whose document has been found */
    struct db_result placeholder, result;
};

static bool may_write(const struct step *step)
{
    return !step->offer->only_look_up && !step->offer->lacks_slot;
}

static struct db_value id_of(const struct step *step)
{
    return db_blob(&step->offer->given.id, sizeof(struct uuid));
}

static struct db_value blob_of(struct bytes bytes)
{
    return db_blob(bytes.data, bytes.size);
}

static void look_up(struct commit *commit, struct step *step)
{
    DB_RUN(commit->db, &step->result, SELECT_RECORD_BY_ID, id_of(step));
}

/* A placeholder gives way to a new row, whose sequence number is then that of its acceptance. */
static void remove_placeholder(struct commit *commit, struct step *step)
{
    DB_RUN(commit->db, &step->placeholder, "DELETE FROM receipts WHERE id = $1 AND state = $2",
           id_of(step), db_integer(STATE_AWAITED));
}

static void insert(struct commit *commit, struct step *step)
{
    struct offer *offer = step->offer;
    struct receipt_record *record = &offer->record;
    const struct schedule *schedule = &record->schedule;

    *record = offer->given;
    record->accepted_ms = record->changed_ms = step->now_ms;
    record->life = offer->cancels && !step->is_formed ? LIFE_CANCELLED_EARLY : LIFE_ACCEPTED;
    DB_RUN(commit->db, &step->result,
           "INSERT INTO receipts (id, pool, external_id, fingerprint, correlation_id, operation,"
           " is_correction, total_kopecks, formats, accepted_ms, changed_ms, state, stage, version,"
           " pinned_slot, after_external_id, priority, not_before_ms, repairs) VALUES"
           " ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $10, $11, $11, $12, $13, $14, $15, $16, $17)"
           " ON CONFLICT (id) DO NOTHING",
           id_of(step), db_text(record->pool), db_text(record->external_id),
           blob_of(offer->fingerprint), db_text(record->correlation_id),
           db_integer(record->operation), db_integer(record->is_correction),
           db_integer(record->total_kopecks), db_integer(record->formats), db_integer(step->now_ms),
           db_integer(record->life.state), db_integer(record->life.version),
           db_text(schedule->slot), db_text(schedule->after), db_integer(schedule->priority),
           db_integer(schedule->not_before_ms),
           record->repairs == NULL ? db_key(0) : db_blob(record->repairs, sizeof(struct uuid)));
}

static void complete(struct commit *commit, const struct step *step)
{
    struct offer *offer = step->offer;
    struct receipt_record *record = &offer->record;
    struct standing standing = {.sequence = record->sequence = step->result.key,
                                .pool = record->pool,
                                .formats = record->formats,
                                .life = record->life,
                                .pinned_slot = record->schedule.slot,
                                .priority = record->schedule.priority,
                                .accepted_ms = step->now_ms,
                                .not_before_ms = record->schedule.not_before_ms,
                                .has_followers = db_synced(&step->placeholder)->changes == 1,
                                .total_kopecks = record->total_kopecks};

    DB_RUN(commit->db, NULL, "INSERT INTO bodies VALUES ($1, $2, $3, $4, $5, $6)",
           db_integer(record->sequence), db_text(offer->account), db_text(record->warnings),
           db_text(record->callback_url), blob_of(offer->tags), blob_of(offer->request));
    if (standing.has_followers)
        DB_RUN(commit->db, NULL, "UPDATE receipts SET has_followers = 1 WHERE sequence = $1",
               db_integer(record->sequence));
    receipts_begin(commit, &standing, step->now_ms);
    if (record->schedule.after != NULL)
        waits_follow(commit, &standing, offer->predecessor, offer->patience_ms, step->now_ms);
    else if (!offer->cancels)
        waits_place(commit, &standing, step->now_ms);
    record->life = standing.life;
    offer->result = OFFER_CREATED;
}

/* The key is there. An early cancel has no content, so that any content is its receipt's. */
static void compare(struct commit *commit, const struct step *step)
{
    struct offer *offer = step->offer;
    struct db_row row = db_row(&step->result, 0);

    receipts_take_record(&row, &offer->record);
    struct bytes fingerprint = db_take(&row)->bytes;
    bool is_same = offer->cancels
                       ? life_can_cancel(&offer->record.life)
                       : fingerprint.size == 0 || bytes_equal(fingerprint, offer->fingerprint);

    offer->result = is_same ? OFFER_REPEAT : OFFER_CONFLICT;
    if (fingerprint.size == 0 && !offer->cancels && may_write(step))
        DB_RUN(commit->db, NULL,
               "UPDATE receipts SET fingerprint = $2 WHERE id = $1 AND length(fingerprint) = 0",
               id_of(step), blob_of(offer->fingerprint));
}

static void compare_others(struct commit *commit, struct step *steps, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (steps[i].offer->result != OFFER_CREATED)
            look_up(commit, &steps[i]);
    for (size_t i = 0; i < count; i++) {
        if (steps[i].offer->result == OFFER_CREATED)
            continue;
        db_await(commit->db, &steps[i].result);
        if (db_rows(&steps[i].result) == 1)
            compare(commit, &steps[i]);
    }
}

/* A receipt that a restored store had forgotten may be done as soon as it comes again. */
static void adopt(struct commit *commit, struct step *steps, size_t count, int64_t first_new)
{
    struct db_result formed;

    finds_list_formed(commit, &formed, first_new);
    db_sync(commit->db);
    if (db_rows(&formed) == 0)
        return;
    finds_adopt(commit, &formed, steps->now_ms);
    for (size_t i = 0; i < count; i++)
        look_up(commit, &steps[i]);
    db_sync(commit->db);
    for (size_t i = 0; i < count; i++) {
        if (db_rows(&steps[i].result) == 1) {
            struct db_row row = db_row(&steps[i].result, 0);

            receipts_take_record(&row, &steps[i].offer->record);
        }
    }
}

static void take_together(struct commit *commit, struct step *steps, size_t count)
{
    struct db_result finds;
    int64_t first_new = INT64_MAX;

    for (size_t i = 0; i < count; i++)
        if (may_write(&steps[i]))
            remove_placeholder(commit, &steps[i]);
    for (size_t i = 0; i < count; i++)
        if (may_write(&steps[i]))
            insert(commit, &steps[i]);
    finds_ask_any(commit, &finds);
    db_sync(commit->db);
    for (size_t i = 0; i < count; i++) {
        if (may_write(&steps[i]) && db_synced(&steps[i].result)->changes == 1) {
            complete(commit, &steps[i]);
            first_new = lesser(first_new, steps[i].offer->record.sequence);
        }
    }
    compare_others(commit, steps, count);
    if (db_rows(&finds) > 0)
        adopt(commit, steps, count, first_new);
}

void accept_offer(struct commit *commit, struct offer *offer, int64_t now_ms)
{
    offer->result = OFFER_ABSENT;
    take_together(commit, &(struct step){.offer = offer, .now_ms = now_ms}, 1);
}

/* The cancel has found its receipt there. */
static void cancel(struct commit *commit, const struct step *step)
{
    struct receipt_record *record = &step->offer->record;
    struct standing standing;

    if (record->life.state == STATE_CANCELLED ||
        !receipts_read(commit, record->sequence, &standing))
        return;
    if (!life_can_cancel(&standing.life)) {
        events_add(commit, &(struct event_row){.kind = EVENT_IGNORED,
                                               .at_ms = step->now_ms,
                                               .receipt = standing.sequence,
                                               .state = LIFE_CANCEL});
        return;
    }
    reviews_close_for(commit, standing.sequence, step->now_ms);
    CHECK(receipts_change(commit, &standing,
                          &(struct change){.input = LIFE_CANCEL, .now_ms = step->now_ms}));
    record->life = standing.life;
    record->changed_ms = step->now_ms;
    record->slot = NULL;
}

static void take_cancel(struct commit *commit, struct step *step)
{
    struct offer *offer = step->offer;
    enum finds_view view = finds_look(commit, offer->given.pool, offer->given.id, step->now_ms);

    if (view == FINDS_UNSURE) {
        offer->result = OFFER_UNDECIDED;
        return;
    }
    step->is_formed = view == FINDS_FORMED;
    take_together(commit, step, 1);
    if (offer->result == OFFER_REPEAT || offer->result == OFFER_CONFLICT)
        cancel(commit, step);
    else if (offer->result == OFFER_CREATED && step->is_formed)
        offer->result = OFFER_CONFLICT;
}

static void check_slots(struct commit *commit, struct step *steps, size_t count)
{
    bool checks = false;

    for (size_t i = 0; i < count; i++) {
        const struct offer *offer = steps[i].offer;

        checks |= offer->checks_slot;
        if (offer->checks_slot)
            DB_RUN(commit->db, &steps[i].result,
                   "SELECT 1 FROM slots WHERE name = $1 AND pool = $2",
                   db_text(offer->given.schedule.slot), db_text(offer->given.pool));
    }
    if (checks)
        db_sync(commit->db);
    for (size_t i = 0; i < count; i++)
        steps[i].offer->lacks_slot = steps[i].offer->checks_slot && db_rows(&steps[i].result) == 0;
}

static size_t list_steps(struct commit *commit, struct job **jobs, size_t job_count,
                         struct step **steps)
{
    size_t count = 0;

    for (size_t i = 0; i < job_count; i++)
        count += jobs[i]->weight;
    struct step *step = *steps = arena_new(&commit->arena, count, sizeof **steps);
    for (size_t i = 0; i < job_count; i++) {
        struct accept_job *job = CONTAINER_OF(jobs[i], struct accept_job, job);

        for (size_t k = 0; k < job->count; k++) {
            job->offers[k].result = OFFER_ABSENT;
            *step++ = (struct step){.offer = &job->offers[k], .now_ms = job->job.now_ms};
        }
    }
    return count;
}

static bool is_cancel(const struct step *step)
{
    return step->offer->cancels && !step->offer->only_look_up;
}

/* A cancel must see what came before it and not what comes after, so it is taken alone. */
static void run_all(struct commit *commit, struct job **jobs, size_t job_count)
{
    struct step *steps;
    size_t count = list_steps(commit, jobs, job_count, &steps);

    check_slots(commit, steps, count);
    for (size_t first = 0, end; first < count; first = end) {
        end = first + 1;
        while (end < count && !is_cancel(&steps[first]) && !is_cancel(&steps[end]))
            end++;
        if (is_cancel(&steps[first]))
            take_cancel(commit, &steps[first]);
        else
            take_together(commit, steps + first, end - first);
    }
}

void store_accept(struct store *store, struct accept_job *job)
{
    static const struct job_kind kind = {.rank = RANK_ACCEPT, .run_all = run_all};
    static const struct job_kind look_up_kind = {.is_query = true, .run_all = run_all};
    bool writes = false;

    for (size_t i = 0; i < job->count; i++)
        writes |= !job->offers[i].only_look_up;
    job->job.weight = job->count;
    store_submit(store, &job->job, writes ? &kind : &look_up_kind);
}
