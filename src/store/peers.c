#include "store/peers.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "store/db_shared.h"
#include "store/lineage.h"
#include "store/news.h"
#include "store/steady.h"
#include "store/survey.h"

enum {
    SURVEYS_PER_LEASE = 10,
    HASTE_MS = 50,    /* the pause while the connection is down, or news cannot be read */
    REFUSAL_MS = 500, /* the pause after a server that answered, and could not be joined */
};

struct peers {
    struct db *db;
    char channel[64];
    int64_t survey_pause_ms, survey_due_ms, join_due_ms;
    struct lineage_job lineage;
    struct survey_job survey;
    atomic_bool is_down;
    struct error complaint; /* the last one logged */
    struct commit *news, **news_end;
};

static void add_news(struct peers *peers, struct commit *commit)
{
    peers_note(peers, commit);
    *peers->news_end = commit;
    peers->news_end = &commit->next;
}

static bool run_alone(struct peers *peers, struct job *job, const struct job_kind *kind,
                      struct error *error)
{
    *job = (struct job){.now_ms = steady_read_ms(CLOCK_REALTIME), .kind = kind};

    struct commit *commit = commit_jobs(peers->db, job);
    if (!job->succeeded) {
        TEXT_COPY(error->text, commit->failure);
        commit_free(commit);
        return false;
    }
    commit->jobs.size = 0;
    add_news(peers, commit);
    return true;
}

static void admit(struct commit *commit, struct job *job)
{
    struct peers *peers = CONTAINER_OF(job, struct peers, lineage.job);

    db_listen(commit->db, peers->channel);
    lineage_check(commit, &peers->lineage);
}

static bool take_survey(struct peers *peers, struct error *error)
{
    static const struct job_kind kind = {.is_query = true, .run = survey_take};

    peers->survey_due_ms = steady_ms() + peers->survey_pause_ms;
    if (!run_alone(peers, &peers->survey.job, &kind, error))
        return false;
    survey_go_on(&peers->survey);
    return true;
}

/* No job may run over a connection that has not been through this. */
static bool join(struct peers *peers, struct error *error)
{
    static const struct job_kind kind = {.run = admit};

    if (!db_reconnect(peers->db, error))
        return false;
    if (lineage_may_follow(&peers->lineage, db_lineage(peers->db), error) &&
        run_alone(peers, &peers->lineage.job, &kind, error)) {
        if (peers->lineage.cause != NULL)
            log_warning("the store may have lost commits, so it counts as restored: %s",
                        peers->lineage.cause);
        lineage_go_on(&peers->lineage);
        peers->survey.has_missed_news = true;
        peers->survey_due_ms = 0;
        return true;
    }
    db_disconnect(peers->db, error->text);
    peers->join_due_ms = steady_ms() + REFUSAL_MS;
    return false;
}

static void keep_connected(struct peers *peers)
{
    struct error error;

    if (db_is_connected(peers->db) || steady_ms() < peers->join_due_ms)
        return;
    if (!atomic_exchange(&peers->is_down, true))
        log_warning("the connection to the store is lost");
    peers->is_down = !join(peers, &error);
    if (!peers->is_down) {
        log_info("the connection to the store is back");
        peers->complaint = (struct error){0};
    } else if (!text_equal(error.text, peers->complaint.text)) {
        log_error("cannot reconnect to the store: %s", error.text);
        peers->complaint = error;
    }
}

/* The commit's notices have not reached this node, and a survey must make up for them. */
static void miss_news(struct peers *peers, const struct commit *commit)
{
    peers->survey.has_missed_news |= commit->has_vital_notices;
    peers->survey_due_ms = lesser(peers->survey_due_ms, steady_ms() + HASTE_MS);
}

static void hear(struct peers *peers)
{
    struct arena arena = {0};

    for (const char *message; (message = db_hear(peers->db, &arena)) != NULL;) {
        struct commit *commit = memory_new(1, sizeof *commit);

        commit->is_hearsay = true;
        if (!news_read(commit, message))
            miss_news(peers, commit);
        add_news(peers, commit);
    }
    arena_clear(&arena);
}

struct commit *peers_attend(struct peers *peers)
{
    struct error ignored; /* the jobs will meet it too, and it is logged then */

    keep_connected(peers);
    if (!peers->is_down && steady_ms() >= peers->survey_due_ms)
        take_survey(peers, &ignored);
    if (!peers->is_down)
        db_tidy(peers->db);

    /* Last, since whatever reads from the connection may have read a message. */
    hear(peers);

    struct commit *news = peers->news;
    peers->news = NULL;
    peers->news_end = &peers->news;
    return news;
}

bool peers_are_cut_off(const struct peers *peers)
{
    return peers->is_down;
}

int peers_pause_ms(const struct peers *peers)
{
    if (db_descriptor(peers->db) < 0)
        return HASTE_MS;
    return (int)greater(0, peers->survey_due_ms - steady_ms());
}

void peers_note(struct peers *peers, const struct commit *commits)
{
    for (; commits != NULL; commits = commits->next) {
        if (commits->failure == NULL)
            peers->lineage.seen_commits = greater(peers->lineage.seen_commits, commits->number);
        else if (commits->number != 0) /* it got as far as its commit, which may have happened */
            miss_news(peers, commits);
    }
}

struct peers *peers_new(struct db *db, const struct store_options *options, const char *channel,
                        struct error *error)
{
    struct peers *peers = memory_new(1, sizeof *peers);

    *peers = (struct peers){.db = db,
                            .survey_pause_ms = options->lease_ms / SURVEYS_PER_LEASE,
                            .lineage.is_synchronous = options->has_synchronous_replication,
                            .survey.after = INT64_MAX,
                            .news_end = &peers->news};
    TEXT_COPY(peers->channel, channel);
    if (join(peers, error))
        return peers;
    peers_free(peers);
    return NULL;
}

void peers_free(struct peers *peers)
{
    if (peers != NULL)
        commit_free_all(peers->news);
    free(peers);
}
