#include "store/sign_outs.h"

#include "store/commit.h"

static void add(struct commit *commit, struct job *base)
{
    struct sign_out_job *job = CONTAINER_OF(base, struct sign_out_job, job);

    /* Ids start from the incarnation, since a node may have read some that the store has lost. */
    DB_RUN(commit->db, NULL,
           "INSERT INTO sign_outs SELECT 1 + max(id), $1, $2 FROM (SELECT max(id) AS id"
           " FROM sign_outs UNION ALL SELECT incarnation FROM installation) known",
           db_blob(&job->session, sizeof job->session), db_integer(job->expires_ms));

    /* The newest row stays, so that no id is used twice. */
    DB_RUN(commit->db, NULL,
           "DELETE FROM sign_outs WHERE expires_ms < $1 AND id < (SELECT max(id) FROM sign_outs)",
           db_integer(base->now_ms));
    commit_notify(commit, (struct notice){.kind = NOTICE_SIGN_OUT});
}

void store_sign_out(struct store *store, struct sign_out_job *job)
{
    static const struct job_kind kind = {.run = add};

    store_submit(store, &job->job, &kind);
}

static void list(struct commit *commit, struct job *base)
{
    struct sign_outs_query *query = CONTAINER_OF(base, struct sign_outs_query, job);
    struct db_result result;

    DB_ASK(commit->db, &result, "SELECT id, session FROM sign_outs WHERE id > $1 ORDER BY id",
           db_integer(query->after));

    struct uuid *sessions = arena_new(&commit->arena, db_rows(&result), sizeof *sessions);
    query->last = query->after;
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);

        query->last = db_take_integer(&row);
        db_take_fixed(&row, &sessions[i], sizeof sessions[i]);
    }
    query->sessions = sessions;
    query->count = db_rows(&result);
}

void store_list_sign_outs(struct store *store, struct sign_outs_query *query)
{
    static const struct job_kind kind = {.is_query = true, .run = list};

    store_submit(store, &query->job, &kind);
}
