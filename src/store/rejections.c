#include "store/rejections.h"

#include "store/events.h"
#include "store/reviews.h"
#include "store/trail.h"

enum { EXCERPT_BYTES_MAX = 4096 };

static const char *detail_of(struct commit *commit, const struct rejection *rejection)
{
    return arena_format(&commit->arena, "%s: %s", rejection->code, rejection->detail);
}

/* Rejecting */

static struct digest digest_of(const struct rejected_command *command)
{
    struct digest parts[] = {crypto_sha256(bytes_of_text(command->rejection.source)),
                             crypto_sha256(bytes_of_text(command->rejection.account)),
                             crypto_sha256(bytes_of_text(command->rejection.code)),
                             crypto_sha256(command->body)};

    return crypto_sha256(bytes_of(parts, sizeof parts));
}

/* Nobody looks at a closed review, so it covers only the very message that it was about. */
static void supersede(struct commit *commit, const struct digest *key, const char *place)
{
    DB_RUN(commit->db, NULL,
           "UPDATE rejections SET digest = NULL WHERE digest = $1"
           " AND (coalesce(place, '') = '' OR place <> coalesce($2, ''))"
           " AND (SELECT closed_ms FROM reviews WHERE id = rejections.review) IS NOT NULL",
           db_blob(key, sizeof *key), db_text(place));
}

static void insert(struct commit *commit, struct db_result *result, const struct digest *key,
                   const struct rejected_command *command)
{
    const struct rejection *rejection = &command->rejection;

    DB_RUN(commit->db, result,
           "INSERT INTO rejections (digest, source, account, place, size, code, detail, errors,"
           " body) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT (digest) DO NOTHING",
           db_blob(key, sizeof *key), db_text(rejection->source), db_text(rejection->account),
           db_text(command->place), db_integer((int64_t)command->size), db_text(rejection->code),
           db_text(rejection->detail), db_text(rejection->errors),
           db_blob(command->body.data, command->body.size));
}

static void reject(struct commit *commit, struct job *base)
{
    struct reject_job *job = CONTAINER_OF(base, struct reject_job, job);
    struct db_result *results = arena_new(&commit->arena, job->count, sizeof *results);
    struct digest *keys = arena_new(&commit->arena, job->count, sizeof *keys);

    for (size_t i = 0; i < job->count; i++) {
        keys[i] = digest_of(&job->commands[i]);
        supersede(commit, &keys[i], job->commands[i].place);
    }
    for (size_t i = 0; i < job->count; i++)
        insert(commit, &results[i], &keys[i], &job->commands[i]);
    db_sync(commit->db);
    for (size_t i = 0; i < job->count; i++) {
        struct rejection *rejection = &job->commands[i].rejection;

        rejection->review = 0;
        if (db_synced(&results[i])->changes == 0)
            continue;
        rejection->review =
            reviews_open(commit, &(struct review){.kind = REASON_COMMAND_REJECTED,
                                                  .subject = rejection->source,
                                                  .reference = results[i].key,
                                                  .is_ready = true,
                                                  .opened_ms = base->now_ms,
                                                  .detail = detail_of(commit, rejection)});
        DB_RUN(commit->db, NULL, "UPDATE rejections SET review = $2 WHERE sequence = $1",
               db_integer(results[i].key), db_integer(rejection->review));
        events_add_rejection(commit, base->now_ms, rejection);
    }
}

void store_reject(struct store *store, struct reject_job *job)
{
    static const struct job_kind kind = {.run = reject};

    store_submit(store, &job->job, &kind);
}

/* Reading */

#define SELECT_REJECTION                                                                           \
    "SELECT sequence, retries, review, source, account, code, detail, errors, place, size, body,"  \
    " corrected_by, correction, is_pruned FROM rejections"

static const struct rejection_record *take_record(struct commit *commit, struct db_row row)
{
    struct rejection_record *record = arena_new(&commit->arena, 1, sizeof *record);
    struct rejection *rejection = &record->command.rejection;

    record->sequence = db_take_integer(&row);
    record->retries = db_take_integer(&row);
    rejection->review = db_take_integer(&row);
    rejection->source = db_take_text(&row);
    rejection->account = db_take_text(&row);
    rejection->code = db_take_text(&row);
    rejection->detail = db_take_text(&row);
    rejection->errors = db_take_text(&row);
    record->command.place = db_take_text(&row);
    record->command.size = (size_t)db_take_integer(&row);
    record->command.body = db_take(&row)->bytes;
    record->corrected_by = db_take_text(&row);
    record->correction = db_take(&row)->bytes;
    record->is_pruned = db_take_integer(&row) != 0;
    return record;
}

static void find(struct commit *commit, struct job *base)
{
    struct rejection_query *query = CONTAINER_OF(base, struct rejection_query, job);
    struct db_result result;

    if (query->review != 0)
        DB_ASK(commit->db, &result,
               SELECT_REJECTION
               " WHERE sequence = (SELECT reference FROM reviews WHERE id = $1 AND kind = $2)",
               db_integer(query->review), db_integer(REASON_COMMAND_REJECTED));
    else
        DB_ASK(commit->db, &result,
               SELECT_REJECTION " WHERE is_due = 1 AND sequence > $1 ORDER BY sequence LIMIT 1",
               db_integer(query->after));
    query->record = db_rows(&result) == 0 ? NULL : take_record(commit, db_row(&result, 0));
}

void store_find_rejection(struct store *store, struct rejection_query *query)
{
    static const struct job_kind kind = {.is_query = true, .run = find};

    store_submit(store, &query->job, &kind);
}

void rejections_add_excerpts(struct commit *commit, struct review *reviews, size_t count)
{
    struct db_result *results = arena_new(&commit->arena, count, sizeof *results);

    for (size_t i = 0; i < count; i++)
        if (reviews[i].kind == REASON_COMMAND_REJECTED)
            DB_RUN(commit->db, &results[i],
                   "SELECT substr(coalesce(correction, body), 1, CAST($2 AS INT)) FROM rejections"
                   " WHERE sequence = $1 AND is_pruned = 0",
                   db_integer(reviews[i].reference), db_integer(EXCERPT_BYTES_MAX));
    db_sync(commit->db);
    for (size_t i = 0; i < count; i++)
        if (reviews[i].kind == REASON_COMMAND_REJECTED && db_rows(&results[i]) == 1)
            reviews[i].excerpt =
                (const char *)arena_copy(&commit->arena,
                                         text_mend(&commit->arena, results[i].values[0].bytes))
                    .data;
}

/* An operator's work */

static enum decision_result judge_correction(struct commit *commit, struct correct_job *job)
{
    struct review *review = &job->review;

    if (!reviews_read(commit, job->id, review) || review->kind != REASON_COMMAND_REJECTED)
        return DECISION_NO_SUBJECT;
    if (review_consequence(review, ACTION_RETRY) == NULL ||
        (job->version != 0 && job->version != review->version))
        return DECISION_OUTDATED;
    return DECISION_MADE;
}

static void correct(struct commit *commit, struct job *base)
{
    struct correct_job *job = CONTAINER_OF(base, struct correct_job, decision.job);
    struct review *review = &job->review;

    job->decision.result = judge_correction(commit, job);
    if (job->decision.result != DECISION_MADE)
        return;
    DB_RUN(commit->db, NULL,
           "UPDATE rejections SET corrected_by = $2, correction = $3 WHERE sequence = $1",
           db_integer(review->reference), db_text(job->decision.operator_name),
           db_blob(job->text.data, job->text.size));
    trail_add(commit, &(struct trail_record){.at_ms = base->now_ms,
                                             .operator_name = job->decision.operator_name,
                                             .action = "correct",
                                             .review = review->id,
                                             .review_version = review->version,
                                             .subject = review->subject,
                                             .detail = review->detail});
    reviews_revise(commit, review);
    reviews_read(commit, job->id, review);
}

void store_correct_command(struct store *store, struct correct_job *job)
{
    static const struct job_kind kind = {.run = correct};

    store_submit(store, &job->decision.job, &kind);
}

void rejections_retry(struct commit *commit, const struct review *review)
{
    struct review waiting = *review;

    /* The old reason would read as the result of the retry. */
    waiting.detail = "the command is being offered again";
    waiting.is_ready = false;
    reviews_revise(commit, &waiting);
    DB_RUN(commit->db, NULL,
           "UPDATE rejections SET is_due = 1, retries = retries + 1 WHERE sequence = $1",
           db_integer(review->reference));
    commit_notify(commit, (struct notice){.kind = NOTICE_RETRY});
}

/* It counts even after another node's refusal, for the receipt exists. */
static void conclude_accepted(struct commit *commit, const struct conclude_job *job,
                              struct review *review)
{
    DB_RUN(commit->db, NULL, "UPDATE rejections SET is_due = 0 WHERE sequence = $1",
           db_integer(job->sequence));
    if (review->closed_ms != 0)
        return;
    review->detail =
        arena_format(&commit->arena, "accepted as receipt %s", uuid_format(job->receipt).text);
    reviews_revise(commit, review);
    reviews_close(commit, review->id, job->job.now_ms);
}

static void conclude_refused(struct commit *commit, const struct conclude_job *job,
                             struct review *review)
{
    const struct rejection *rejection = &job->rejection;
    struct db_result result;

    DB_ASK(commit->db, &result,
           "UPDATE rejections SET is_due = 0, code = $3, detail = $4, errors = $5"
           " WHERE sequence = $1 AND retries = $2 AND is_due = 1",
           db_integer(job->sequence), db_integer(job->retries), db_text(rejection->code),
           db_text(rejection->detail), db_text(rejection->errors));
    if (db_synced(&result)->changes == 0)
        return;
    review->is_ready = true;
    review->detail = detail_of(commit, rejection);
    reviews_revise(commit, review);
}

static void conclude(struct commit *commit, struct job *base)
{
    struct conclude_job *job = CONTAINER_OF(base, struct conclude_job, job);
    struct review review;

    if (!reviews_read(commit, job->rejection.review, &review))
        return;
    if (job->is_accepted)
        conclude_accepted(commit, job, &review);
    else
        conclude_refused(commit, job, &review);
}

void store_conclude_retry(struct store *store, struct conclude_job *job)
{
    static const struct job_kind kind = {.run = conclude};

    store_submit(store, &job->job, &kind);
}
