/*
 * The ready queue. Receipts wait in their pool's queue, and a slot takes the first that its drive
 * can form: by priority, and then in the order accepted. The queue has a lane for each set of
 * formats, so a claim never walks over receipts that it cannot take, and its cost depends on
 * neither the backlog nor the history. Receipts pinned to a slot have a line of their own.
 */
#pragma once

#include "store/receipts.h"

/* A drive that has refused the receipt leaves it to the others for a while. */
void queue_add(struct commit *commit, const struct standing *standing, int64_t now_ms);

/* Keeps a pinned receipt's place until it is added, so that none behind it goes first. */
void queue_reserve(struct commit *commit, const struct standing *standing);

/* Does nothing if it is not there. */
void queue_remove(struct commit *commit, const struct standing *standing);

/*
 * The names of the pools, but for held ones, with a receipt in line that has been due since
 * `since_ms`. Only the head of each line is looked at.
 */
void queue_ask_stalled(struct commit *commit, struct db_result *pools, int64_t since_ms);

struct queue_claim {
    const char *pool, *slot;
    enum format format;
    int64_t drive;
    int64_t now_ms;

    /* From 0, set to what it took. It is one that the drive cannot form only if no other may. */
    int64_t receipt;

    struct db_result pin;
};

/* Serves all the claims with one sync, but those of a held pool. It may reorder the array. */
void queue_serve(struct commit *commit, struct queue_claim **claims, size_t count);
