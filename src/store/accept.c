#include "store/accept.h"

#include "store/receipts.h"

struct step {
    struct offer *offer;
    int64_t now_ms;
    struct db_result result;
};

static void look_up(struct commit *commit, struct step *step)
{
    const struct uuid *id = &step->offer->given.id;

    DB_RUN(commit->db, &step->result, SELECT_RECORD " WHERE r.id = $1",
           db_blob(id->bytes, sizeof id->bytes));
}

static void insert(struct commit *commit, struct step *step)
{
    struct offer *offer = step->offer;
    struct receipt_record *record = &offer->record;

    *record = offer->given;
    record->accepted_ms = record->changed_ms = step->now_ms;
    record->life = LIFE_ACCEPTED;
    DB_RUN(commit->db, &step->result,
           "INSERT INTO receipts (id, pool, external_id, fingerprint, correlation_id, operation,"
           " is_correction, total_kopecks, formats, accepted_ms, changed_ms, state, version)"
           " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $10, $11, $12)"
           " ON CONFLICT (id) DO NOTHING",
           db_blob(record->id.bytes, sizeof record->id.bytes), db_text(record->pool),
           db_text(record->external_id), db_blob(offer->fingerprint.data, offer->fingerprint.size),
           db_text(record->correlation_id), db_integer(record->operation),
           db_integer(record->is_correction), db_integer(record->total_kopecks),
           db_integer(record->formats), db_integer(step->now_ms), db_integer(record->life.state),
           db_integer(record->life.version));
}

static void complete(struct commit *commit, const struct step *step)
{
    struct offer *offer = step->offer;
    struct receipt_record *record = &offer->record;

    record->sequence = step->result.key;
    DB_RUN(commit->db, NULL, "INSERT INTO bodies VALUES ($1, $2, $3, $4, $5, $6)",
           db_integer(record->sequence), db_text(offer->account), db_text(record->warnings),
           db_text(record->callback_url), db_blob(offer->tags.data, offer->tags.size),
           db_blob(offer->request.data, offer->request.size));
    receipts_begin(
        commit, &(struct standing){record->sequence, record->pool, record->formats, record->life},
        step->now_ms);
    offer->result = OFFER_CREATED;
}

static void compare(const struct step *step)
{
    struct offer *offer = step->offer;

    if (db_rows(&step->result) == 0)
        return;
    struct db_row row = db_row(&step->result, 0);
    receipts_take_record(&row, &offer->record);
    offer->result =
        bytes_equal(db_take(&row)->bytes, offer->fingerprint) ? OFFER_REPEAT : OFFER_CONFLICT;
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

static void run_all(struct commit *commit, struct job **jobs, size_t job_count)
{
    struct step *steps;
    size_t count = list_steps(commit, jobs, job_count, &steps);

    for (size_t i = 0; i < count; i++)
        if (!steps[i].offer->only_look_up)
            insert(commit, &steps[i]);
    db_sync(commit->db);
    for (size_t i = 0; i < count; i++)
        if (!steps[i].offer->only_look_up && db_synced(&steps[i].result)->changes == 1)
            complete(commit, &steps[i]);
    for (size_t i = 0; i < count; i++)
        if (steps[i].offer->result != OFFER_CREATED)
            look_up(commit, &steps[i]);
    db_sync(commit->db);
    for (size_t i = 0; i < count; i++)
        if (steps[i].offer->result != OFFER_CREATED)
            compare(&steps[i]);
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
