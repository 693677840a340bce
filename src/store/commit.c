#include "store/commit.h"

#include <stdlib.h>

#include "base/memory.h"
#include "store/log_lines.h"
#include "store/news.h"
#include "store/pools.h"
#include "store/steady.h"

static void run_in_order(struct commit *commit, struct job **jobs, size_t count)
{
    for (size_t first = 0, end; first < count; first = end) {
        const struct job_kind *kind = jobs[first]->kind;

        end = first + 1;
        if (kind->run != NULL) {
            kind->run(commit, jobs[first]);
            continue;
        }
        while (end < count && jobs[end]->kind == kind)
            end++;
        kind->run_all(commit, jobs + first, end - first);
    }
}

/* All but the commit itself. */
static void transact(struct commit *commit, struct job **jobs, size_t count)
{
    bool writes = !jobs[0]->kind->is_query, is_news = writes && db_is_shared(commit->db);
    struct db_result number;

    db_begin_to(commit->db, writes ? DB_WRITE : DB_READ, &commit->arena);
    if (is_news)
        news_begin(commit, &number);
    run_in_order(commit, jobs, count);
    log_lines_ask(commit);
    pools_write(commit);
    if (is_news)
        news_send(commit, &number);
}

/* Appends the commits at `tail`, and returns the new tail. */
/* NOLINTNEXTLINE(misc-no-recursion): each level halves the jobs */
static struct commit **commit_some(struct db *db, struct job **jobs, size_t count,
                                   struct commit **tail)
{
    struct commit *commit = memory_new(1, sizeof *commit);
    int64_t began_us = steady_us();
    struct error error;

    commit->db = db;
    transact(commit, jobs, count);

    enum db_fault fault = db_commit(db, &error);
    commit->duration_us = steady_us() - began_us;
    if (fault == DB_BAD_ROW && count > 1) {
        commit_free(commit);
        tail = commit_some(db, jobs, count / 2, tail);
        return commit_some(db, jobs + count / 2, count - count / 2, tail);
    }
    if (fault != DB_FINE) {
        commit->failure = arena_copy_text(&commit->arena, error.text);
        commit->notices.size = 0;
        commit->pools.size = 0;
    } else {
        log_lines_write(commit);
    }
    for (size_t i = 0; i < count; i++) {
        jobs[i]->succeeded = fault == DB_FINE;
        jobs[i]->is_unfit = fault == DB_BAD_ROW;
    }
    buffer_add(&commit->jobs, jobs, count * sizeof(struct job *));
    *tail = commit;
    return &commit->next;
}

struct commit *commit_jobs(struct db *db, struct job *jobs)
{
    struct buffer ranked = {0};
    struct commit *commits = NULL;

    for (enum job_rank rank = 0; rank < RANK_COUNT; rank++)
        for (struct job *job = jobs; job != NULL; job = job->next)
            if (job->kind->rank == rank)
                buffer_add(&ranked, &job, sizeof(struct job *));
    CHECK(ranked.data != NULL);
    commit_some(db, BUFFER_ITEMS(&ranked, struct job *), BUFFER_COUNT(&ranked, struct job *),
                &commits);
    buffer_clear(&ranked);
    return commits;
}

void commit_free(struct commit *commit)
{
    buffer_clear(&commit->log_lines);
    buffer_clear(&commit->pools);
    buffer_clear(&commit->notices);
    buffer_clear(&commit->jobs);
    arena_clear(&commit->arena);
    free(commit);
}

void commit_free_all(struct commit *list)
{
    for (struct commit *next; list != NULL; list = next) {
        next = list->next;
        commit_free(list);
    }
}

void commit_notify(struct commit *commit, struct notice notice)
{
    commit->has_vital_notices |= notice.kind == NOTICE_SLOT || notice.kind == NOTICE_SUBSCRIPTION ||
                                 notice.kind == NOTICE_RETRY || notice.kind == NOTICE_SIGN_OUT;
    notice.pool = arena_copy_text(&commit->arena, notice.pool);
    notice.slot = arena_copy_text(&commit->arena, notice.slot);
    buffer_add(&commit->notices, &notice, sizeof notice);
}
