/* A slot's dealings with the ledger of its drive: the store's half of core/slot.h. */
#pragma once

#include "store/store.h"

struct ledger_job {
    struct job job;
    const char *slot, *pool, *endpoint;
    int64_t epoch;                     /* under which the slot is held: see roster.h */
    const struct drive_status *status; /* to attach, and to record */

    /* To record. */
    const struct ledger *seen;
    const struct entry *entry;
    struct uuid attempt_key; /* for the attempt that a claim opens */
    int64_t attempts_max;

    bool is_stale; /* nothing was changed, and `ledger` means nothing */
    bool is_lost;  /* likewise, because the slot has another holder */
    struct ledger ledger;
};

/* The ledger of the drive that the slot had last, if it has had one. */
void store_load_ledger(struct store *store, struct ledger_job *job);

/*
 * Makes the drive of `status` the slot's. On first contact its present number is taken as
 * accounted for, unless it must be read. A vacant slot takes only a drive that was written off, and
 * only to read it. Stale if the drive belongs to another slot of the configuration, or has an
 * attempt open for one.
 */
void store_attach_drive(struct store *store, struct ledger_job *job);

/* Writes the entry and serves its claim. Stale if the ledger is no longer as `seen`. */
void store_record_entry(struct store *store, struct ledger_job *job);
