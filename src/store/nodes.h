/*
 * The nodes of an installation, and their leases.
 *
 * No two clocks are compared. A node counts its beats in the store, and its lease runs from the
 * moment that it began the last one to commit. Another node that sees the count stand still for a
 * whole lease, by its own clock, knows that the lease has run out, and declares the node dead.
 */
#pragma once

#include "store/decisions.h"
#include "store/enrol.h"

/* A positive number that has never been used before. */
static inline int64_t nodes_stamp(struct uuid random)
{
    uint64_t bits;

    memcpy(&bits, random.bytes + 8, sizeof bits);
    return (int64_t)(bits >> 1 | 1);
}

/* A slot that a node holds, or gives back. */
struct grant {
    const char *slot;
    int64_t epoch;
    bool is_recalled, has_rival; /* as held: another live node offers it too */
    bool is_unreachable;         /* that is why it is given back, or was the last time */
};

/* How far another live node had come. */
struct pulse {
    int64_t token, beats, lease_ms;
};

struct beat_job {
    struct job job;
    const struct enrolment *enrolment; /* in force */
    int64_t stamp;                     /* a number never used before */
    int64_t seen_roster;
    enum presence { PRESENCE_STAYS, PRESENCE_LEAVES, PRESENCE_GONE } presence;
    const struct grant *released;
    size_t released_count;
    const struct pulse *silent; /* those that have stood still for their lease */
    size_t silent_count;

    enum beat_result {
        BEAT_RENEWED,
        BEAT_REJOINED,  /* it had been given up, or forgotten, and has lost all that it held */
        BEAT_DISPLACED, /* a live process has taken its name; it holds nothing */
    } result;
    const struct pulse *pulses;
    size_t pulse_count;
    int64_t roster;
    const struct grant *grants; /* all that it holds, unless the roster is the one seen */
    size_t grant_count;
};

void store_beat(struct store *store, struct beat_job *job);

/* Lists the live nodes, and those that have been dead for under a week or still offer slots. */
struct nodes_query {
    struct job job;
    struct page page; /* by place in the order of names */

    const struct node_record *nodes;
    size_t count;
};

void store_list_nodes(struct store *store, struct nodes_query *query);

/* Drops a dead node with the slots that only it offered, unless that would orphan open work. */
struct forget_job {
    struct decision decision;
    const char *name;
    int64_t stamp;

    struct node_record node; /* as it was */
};

void store_forget_node(struct store *store, struct forget_job *job);

/* Within the store. */

struct commit;

/* Records the node as live, with its offers. A process that is new to the name holds nothing. */
void nodes_join(struct commit *commit, const struct enrolment *enrolment, int64_t now_ms);

/* Keeps a review open while live nodes have disagreed for `patience_ms`. */
void nodes_watch(struct commit *commit, int64_t patience_ms, int64_t now_ms);
