/*
 * Commands that a source brought and the intake refused. Nobody is there to be told, so each is
 * kept with its body under a review: one for a source, a text and a reason, while that is open.
 *
 * The store cannot run the intake. So an operator's retry only makes the command due, and its
 * review stays open, offering nothing, until some node has offered the command and concluded.
 */
#pragma once

#include "core/event.h"
#include "store/decisions.h"

struct rejected_command {
    struct rejection rejection;
    const char *place; /* where it lay in its broker; it may be empty or NULL */
    struct bytes body;
    size_t size; /* as it was sent, which may be more than is kept */
};

/* Sets `rejection.review` for those that are new, and 0 for the others. */
struct reject_job {
    struct job job;
    struct rejected_command *commands;
    size_t count;
};

void store_reject(struct store *store, struct reject_job *job);

struct rejection_record {
    int64_t sequence, retries;
    struct rejected_command command; /* as it came, with the reason of its latest refusal */
    const char *corrected_by;        /* NULL if there is no correction */
    struct bytes correction;
    bool is_pruned; /* so it has lost its body and its correction */
};

struct rejection_query {
    struct job job;
    int64_t review; /* the command of this review; or with 0, the first that is due past `after` */
    int64_t after;

    const struct rejection_record *record; /* NULL if there is none */
};

void store_find_rejection(struct store *store, struct rejection_query *query);

/* Puts another text in the command's place, for the next retry. The first is kept too. */
struct correct_job {
    struct decision decision;
    int64_t id, version; /* of the review; a version of 0 is any */
    struct bytes text;

    struct review review;
};

void store_correct_command(struct store *store, struct correct_job *job);

/* The end of a retry. Of two nodes that refuse it, only the first changes anything. */
struct conclude_job {
    struct job job;
    int64_t sequence, retries; /* as in its record */
    bool is_accepted;
    struct uuid receipt;        /* if accepted */
    struct rejection rejection; /* its review, and if it is not accepted, the rest */
};

void store_conclude_retry(struct store *store, struct conclude_job *job);

/* Within the store. */

struct commit;

void rejections_retry(struct commit *commit, const struct review *review);

/* Sets `excerpt` in those that are of a rejected command. */
void rejections_add_excerpts(struct commit *commit, struct review *reviews, size_t count);
