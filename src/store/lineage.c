#include "store/lineage.h"

#include "store/recovery.h"

enum { COMMITS_PER_MS_MAX = 1000 };

bool lineage_may_follow(const struct lineage_job *job, struct db_lineage found, struct error *error)
{
    if (found.system != job->seen.system || found.timeline >= job->seen.timeline)
        return true;
    return FAIL(error,
                "the server is a former primary, on timeline %lld after %lld; stop it or make it "
                "a standby",
                (long long)found.timeline, (long long)job->seen.timeline);
}

static const char *cause_of_restore(const struct lineage_job *job, struct db_lineage stored)
{
    if (stored.system != job->found.system)
        return "it is in another PostgreSQL cluster";
    if (stored.database != job->found.database)
        return "it is in another database";
    if (stored.timeline != job->found.timeline && !job->is_synchronous)
        return "a standby has been promoted, and synchronous_replication is not set";

    /* The last commit is this one. */
    if (job->commits <= job->seen_commits)
        return "it lacks commits that this node has seen";
    return NULL;
}

static bool has_been_connected(const struct lineage_job *job)
{
    return job->seen.timeline != 0;
}

/* A node reads the salt and the pools' first names only at its start, and derives ids from them. */
static bool keeps_basis(struct commit *commit, struct lineage_job *job)
{
    struct db_result salt, names;
    struct buffer text = {0};

    db_run(commit->db, &salt, "SELECT salt FROM installation", NULL, 0);
    db_ask(commit->db, &names,
           "SELECT name, key_name FROM pools WHERE key_name IS NOT NULL ORDER BY name");
    if (db_rows(&salt) == 1)
        buffer_add(&text, salt.values->bytes.data, salt.values->bytes.size);
    for (size_t i = 0; i < db_rows(&names) * names.columns; i++)
        buffer_format(&text, "%s\n", names.values[i].bytes.data);

    struct digest basis = crypto_sha256(buffer_bytes(&text));
    buffer_clear(&text);
    if (!has_been_connected(job))
        job->basis = basis;
    return memcmp(&job->basis, &basis, sizeof basis) == 0;
}

void lineage_check(struct commit *commit, struct lineage_job *job)
{
    const struct db_lineage found = job->found = db_lineage(commit->db);
    struct db_result result;

    job->cause = NULL;
    job->commits = 0;
    db_run(commit->db, &result, "SELECT system_id, database_id, timeline, commits FROM lineage",
           NULL, 0);
    if (!keeps_basis(commit, job)) {
        db_disconnect(commit->db, "the database now holds another installation, or a pool has been "
                                  "renamed; check this node's configuration, and restart it");
        return;
    }
    if (db_rows(&result) == 1) {
        struct db_row row = db_row(&result, 0);
        struct db_lineage stored;

        stored.system = db_take_integer(&row);
        stored.database = db_take_integer(&row);
        stored.timeline = db_take_integer(&row);
        job->commits = db_take_integer(&row);
        job->cause = cause_of_restore(job, stored);
    } else if (has_been_connected(job)) {
        job->cause = "a backup has been put in its place";
    }

    /* The count leaps over all that any node can have seen, so that the next need not declare it.
     */
    if (job->cause != NULL) {
        job->commits =
            greater(greater(job->commits, job->seen_commits), job->job.now_ms * COMMITS_PER_MS_MAX);
        recovery_declare(commit, job->job.now_ms);
    }
    db_run(commit->db, NULL, "DELETE FROM lineage", NULL, 0);
    DB_RUN(commit->db, NULL, "INSERT INTO lineage VALUES ($1, $2, $3, $4)",
           db_integer(found.system), db_integer(found.database), db_integer(found.timeline),
           db_integer(job->commits));
}

void lineage_go_on(struct lineage_job *job)
{
    job->seen = job->found;
    job->seen_commits = job->commits;
}
