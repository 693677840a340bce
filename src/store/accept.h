/* Taking receipts in. A key that is already there is never written again. */
#pragma once

#include "store/store.h"

enum offer_result {
    OFFER_CREATED,
    OFFER_REPEAT,    /* the key is there, with the same fingerprint; a cancel came in time */
    OFFER_CONFLICT,  /* the key is there, with another; a cancel came too late */
    OFFER_ABSENT,    /* the key is not there, and the offer was only a look-up */
    OFFER_UNDECIDED, /* a cancel, of a receipt that may have been formed in a time now forgotten */
};

struct offer {
    /* The new receipt, less its sequence, its times and its life. */
    struct receipt_record given;
    const char *account;
    struct bytes fingerprint, request;
    struct bytes tags;       /* with the marker */
    struct uuid predecessor; /* with `given.schedule.after`, as is the next */
    int64_t patience_ms;     /* how long it may take to come */
    bool cancels;            /* then there is no fingerprint and there are no tags */
    bool only_look_up;
    bool checks_slot; /* that it is pinned to, which is not this node's */

    enum offer_result result;
    bool lacks_slot;              /* no node has it in that pool, so the offer was only a look-up */
    struct receipt_record record; /* as the store has it, unless absent */
};

/* Offers are taken in order, and all in one commit. */
struct accept_job {
    struct job job;
    struct offer *offers;
    size_t count;
};

void store_accept(struct store *store, struct accept_job *job);

/* Within the store. */

struct commit;

void accept_offer(struct commit *commit, struct offer *offer, int64_t now_ms);
