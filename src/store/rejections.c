#include "store/rejections.h"

#include "store/events.h"

static struct digest digest_of(const struct rejected_command *command)
{
    struct digest parts[] = {crypto_sha256(bytes_of_text(command->rejection.source)),
                             crypto_sha256(bytes_of_text(command->rejection.account)),
                             crypto_sha256(command->body)};

    return crypto_sha256(bytes_of(parts, sizeof parts));
}

static void insert(struct commit *commit, struct db_result *result,
                   const struct rejected_command *command)
{
    const struct rejection *rejection = &command->rejection;
    struct digest digest = digest_of(command);
    struct bytes key = arena_copy(&commit->arena, bytes_of(&digest, sizeof digest));

    DB_RUN(commit->db, result,
           "INSERT INTO rejections (digest, source, account, place, size, code, detail, errors,"
           " body) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT (digest) DO NOTHING",
           db_blob(key.data, key.size), db_text(rejection->source), db_text(rejection->account),
           db_text(command->place), db_integer((int64_t)command->size), db_text(rejection->code),
           db_text(rejection->detail), db_text(rejection->errors),
           db_blob(command->body.data, command->body.size));
}

static void reject(struct commit *commit, struct job *base)
{
    struct reject_job *job = CONTAINER_OF(base, struct reject_job, job);
    struct db_result *results = arena_new(&commit->arena, job->count, sizeof *results);

    for (size_t i = 0; i < job->count; i++)
        insert(commit, &results[i], &job->commands[i]);
    db_sync(commit->db);
    for (size_t i = 0; i < job->count; i++)
        if (db_synced(&results[i])->changes == 1)
            events_add_rejection(commit, base->now_ms, &job->commands[i].rejection);
}

void store_reject(struct store *store, struct reject_job *job)
{
    static const struct job_kind kind = {.run = reject};

    store_submit(store, &job->job, &kind);
}
