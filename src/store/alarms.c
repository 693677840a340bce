#include "store/alarms.h"

#include "store/commit.h"
#include "store/reviews.h"

static void set(struct commit *commit, struct job *base)
{
    struct alarm_job *job = CONTAINER_OF(base, struct alarm_job, job);
    struct db_result result;

    DB_ASK(commit->db, &result,
           "SELECT id FROM reviews WHERE closed_ms IS NULL AND kind = $1 AND subject = $2",
           db_integer(job->kind), db_text(job->subject));

    int64_t id = db_first_integer(&result);
    if (id != 0 && job->detail == NULL)
        reviews_close(commit, id, base->now_ms);
    else if (id == 0 && job->detail != NULL)
        reviews_open(commit, &(struct review){.kind = job->kind,
                                              .subject = job->subject,
                                              .opened_ms = base->now_ms,
                                              .detail = job->detail});
}

void store_set_alarm(struct store *store, struct alarm_job *job)
{
    static const struct job_kind kind = {.run = set};

    store_submit(store, &job->job, &kind);
}
