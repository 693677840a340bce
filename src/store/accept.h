/* Taking receipts in. A key that is already there is never written again. */
#pragma once

#include "store/store.h"

enum offer_result {
    OFFER_CREATED,
    OFFER_REPEAT,   /* the key is there, with the same fingerprint */
    OFFER_CONFLICT, /* the key is there, with another */
    OFFER_ABSENT,   /* the key is not there, and the offer was only a look-up */
};

struct offer {
    /*
     * The new receipt: its id, pool, external_id, correlation_id, callback_url and warnings. With
     * any result but OFFER_ABSENT, `record` is the receipt that the store has.
     */
    struct receipt_record given;
    const char *account;
    struct bytes fingerprint, request;
    struct bytes tags; /* with the marker */
    bool only_look_up;

    enum offer_result result;
    struct receipt_record record;
};

/* Offers are taken in order, and all in one commit. */
struct accept_job {
    struct job job;
    struct offer *offers;
    size_t count;
};

void store_accept(struct store *store, struct accept_job *job);
