#include "store/survey.h"

#include "store/events.h"
#include "store/pools.h"
#include "store/recovery.h"

enum {
    WAKES_USUAL = 16, /* of a pool's slots; the queue may hold only what none of them can take */
    WAKES_MAX = 5000,
    ENDINGS_MAX = 100000, /* the latest; whoever awaited an earlier one is answered by a timer */
};

static void wake_slots(struct commit *commit, const struct survey_job *job,
                       const struct db_result *pools)
{
    struct db_result *tickets = arena_new(&commit->arena, db_rows(pools), sizeof *tickets), pins;

    for (size_t i = 0; i < db_rows(pools); i++)
        DB_RUN(commit->db, &tickets[i],
               "SELECT pool, formats, shunned_drive FROM queue WHERE pool = $1"
               " ORDER BY lane DESC, rank DESC, receipt DESC LIMIT $2",
               *db_row(pools, i).next, db_integer(job->has_missed_news ? WAKES_MAX : WAKES_USUAL));
    db_ask(commit->db, &pins,
           "SELECT s.name FROM pools p JOIN slots s ON s.pool = p.name WHERE p.queued > 0"
           " AND (SELECT is_ready FROM pins WHERE pool = s.pool AND slot = s.name"
           " ORDER BY receipt LIMIT 1) = 1");
    for (size_t i = 0; i < db_rows(pools); i++) {
        for (size_t k = 0; k < db_rows(&tickets[i]); k++) {
            struct db_row row = db_row(&tickets[i], k);
            struct notice notice = {.kind = NOTICE_QUEUED, .pool = db_take_text(&row)};

            notice.formats = (unsigned)db_take_integer(&row);
            notice.shunned_drive = db_take_integer(&row);
            commit_notify(commit, notice);
        }
    }
    for (size_t i = 0; i < db_rows(&pins); i++) {
        struct db_row row = db_row(&pins, i);

        commit_notify(commit, (struct notice){.kind = NOTICE_PINNED, .slot = db_take_text(&row)});
    }
}

void survey_take(struct commit *commit, struct job *base)
{
    struct survey_job *job = CONTAINER_OF(base, struct survey_job, job);
    struct db_result number, roster, pools, due, last, endings;

    db_run(commit->db, &number, "SELECT commits FROM lineage", NULL, 0);
    db_run(commit->db, &roster, "SELECT roster FROM installation", NULL, 0);
    db_run(commit->db, &pools, "SELECT name FROM pools", NULL, 0);
    db_run(commit->db, &due, "SELECT min(due_ms) FROM waits WHERE due_ms > 0", NULL, 0);
    db_run(commit->db, &last, "SELECT max(sequence) FROM events", NULL, 0);
    DB_ASK(commit->db, &endings,
           "SELECT receipt FROM events WHERE sequence > $1 AND kind = $2 AND state IN ($3, $4, $5)"
           " ORDER BY sequence DESC LIMIT $6",
           db_integer(job->after), db_integer(EVENT_RECEIPT), db_integer(STATE_DONE),
           db_integer(STATE_FAILED), db_integer(STATE_CANCELLED), db_integer(ENDINGS_MAX));
    commit->number = db_first_integer(&number);
    job->last_event = db_first_integer(&last);
    job->roster = db_first_integer(&roster);

    for (size_t i = 0; i < db_rows(&pools); i++) {
        struct db_row row = db_row(&pools, i);

        pools_touch(commit, db_take_text(&row));
    }
    for (size_t i = 0; i < db_rows(&endings); i++)
        commit_notify(commit, (struct notice){.kind = NOTICE_FINAL,
                                              .receipt = db_row(&endings, i).next->integer});
    if (db_first_integer(&due) != 0)
        commit_notify(commit,
                      (struct notice){.kind = NOTICE_DUE, .due_ms = db_first_integer(&due)});
    if (job->last_event != job->after)
        commit_notify(commit, (struct notice){.kind = NOTICE_EVENTS});
    if (job->roster != job->seen_roster)
        commit_notify(commit, (struct notice){.kind = NOTICE_ROSTER, .stamp = job->roster});
    if (job->has_missed_news) {
        commit_notify(commit, (struct notice){.kind = NOTICE_RETRY});
        commit_notify(commit, (struct notice){.kind = NOTICE_SIGN_OUT});
        commit_notify(commit, (struct notice){.kind = NOTICE_SUBSCRIPTION});
        recovery_tell_slots(commit, NULL);
    }
    wake_slots(commit, job, &pools);
}

void survey_go_on(struct survey_job *job)
{
    job->after = job->last_event;
    job->seen_roster = job->roster;
    job->has_missed_news = false;
}
