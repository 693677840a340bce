#include "store/lineage.h"

#include "store/recovery.h"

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

    /* In a new incarnation another node has already declared it. The last commit is this one. */
    if (job->incarnation == job->seen_incarnation && job->commits <= job->seen_commits)
        return "it lacks commits that this node has seen";
    return NULL;
}

static int64_t read_incarnation(struct commit *commit)
{
    struct db_result result;

    db_ask(commit->db, &result, "SELECT incarnation FROM installation");
    return db_first_integer(&result);
}

void lineage_check(struct commit *commit, struct lineage_job *job)
{
    const struct db_lineage found = job->found = db_lineage(commit->db);
    struct db_result result;

    job->cause = NULL;
    job->commits = 0;
    db_run(commit->db, &result, "SELECT system_id, database_id, timeline, commits FROM lineage",
           NULL, 0);
    job->incarnation = read_incarnation(commit);
    if (db_rows(&result) == 1) {
        struct db_row row = db_row(&result, 0);
        struct db_lineage stored;

        stored.system = db_take_integer(&row);
        stored.database = db_take_integer(&row);
        stored.timeline = db_take_integer(&row);
        job->commits = db_take_integer(&row);
        job->cause = cause_of_restore(job, stored);
    }
    db_run(commit->db, NULL, "DELETE FROM lineage", NULL, 0);
    DB_RUN(commit->db, NULL, "INSERT INTO lineage VALUES ($1, $2, $3, $4)",
           db_integer(found.system), db_integer(found.database), db_integer(found.timeline),
           db_integer(job->commits));
    if (job->cause != NULL) {
        recovery_declare(commit, job->job.now_ms);
        job->incarnation = read_incarnation(commit);
    }
}

void lineage_go_on(struct lineage_job *job)
{
    job->seen = job->found;
    job->seen_incarnation = job->incarnation;
    job->seen_commits = job->commits;
}
