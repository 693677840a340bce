/* One transaction, made of jobs. This is all that the code of a job sees of the store. */
#pragma once

#include "store/db.h"
#include "store/store.h"

struct commit {
    struct db *db;
    struct arena arena;    /* the jobs' results; it lasts until they have been delivered */
    struct buffer jobs;    /* struct job *, by rank */
    struct buffer notices; /* struct notice */
    struct buffer pools;   /* struct pool_record: each that it touched, as it left them */
    struct pool_change *pool_changes; /* see pools.c */
    struct buffer log_lines;          /* see log_lines.h */
    bool has_events;
    bool has_vital_notices; /* the usual survey does not find them, so they must not be missed */
    int64_t number;         /* among all the commits of a shared store */
    bool is_hearsay;        /* another node's, and perhaps older than those delivered before it */
    const char *failure;    /* NULL if it committed */
    int64_t duration_us;
    struct commit *next;
};

/*
 * Jobs run in this order, so that a claim can take a receipt accepted in the same commit. Each kind
 * that comes by the thousand has a rank of its own, which brings its jobs together.
 */
enum job_rank {
    RANK_OTHER,
    RANK_REPORT,
    RANK_LOAD,
    RANK_ATTACH,
    RANK_ACCEPT,
    RANK_TURN,
    RANK_COUNT
};

/* A job may be run again after a rollback, so each run sets all of its results afresh. */
struct job_kind {
    bool is_query;
    enum job_rank rank;

    /* One of the two. Jobs that come by the thousand share their round trips. */
    void (*run)(struct commit *commit, struct job *job);
    void (*run_all)(struct commit *commit, struct job **jobs, size_t count);
};

void store_submit(struct store *store, struct job *job, const struct job_kind *kind);

/*
 * Runs a list of jobs and returns the list of commits that they became. That is one, unless a
 * row's data is refused: then the jobs are split until only the offender fails.
 */
struct commit *commit_jobs(struct db *db, struct job *jobs);
void commit_free(struct commit *commit);
void commit_free_all(struct commit *list);

void commit_notify(struct commit *commit, struct notice notice);
