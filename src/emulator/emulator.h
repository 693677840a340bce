/*
 * A rack of emulated cash registers behind a real register protocol, on the caller's loop.
 *
 * It is as strict as a drive and no kinder: it has no idempotency beyond the protocol's own, and
 * it fails on request in the ways that real ones do. All its state is in memory, and bounded.
 * docs/reference/emulator.md describes the faults and the control API.
 */
#pragma once

#include "base/text.h"
#include "net/loop.h"

enum { EMULATOR_SLOTS_MAX = 9999 };

struct emulator;

struct emulator_options {
    const char *driver;  /* the protocol: "atol" or "shtrih" */
    const char *listen;  /* HOST:PORT; port 0 takes a free one */
    const char *control; /* likewise, for the control API of a protocol that is not HTTP; or NULL */
    const char *user, *password; /* both NULL for no authentication */
    const char *journal;         /* a file that gets a JSON line per document, or NULL */
    const char *inn;
    const char *format;      /* "1.2" or "1.05" */
    const char *tax_systems; /* as in "osn,patent"; the first is the default */
    int64_t slots;           /* numbered from 1 */
    int64_t delay_ms;        /* to form a document */
    int64_t jitter_percent;
    int64_t late_ms;  /* how long a late request, a stall or a blocked queue lasts */
    int64_t shift_ms; /* the life of a shift */
    int64_t capacity; /* documents that a drive holds */
    int64_t seed;     /* negative takes a fresh one */
};

struct emulator_counters {
    int64_t requests;  /* of the protocol, polls among them */
    int64_t polls;     /* for the result of a job */
    int64_t documents; /* shift reports and receipts */
    int64_t receipts;  /* corrections and foreign receipts among them */
    int64_t faults;    /* that have fired */
    int64_t busy_ms;   /* spent on forming documents */
};

/* Start from these, and change what you need. */
struct emulator_options emulator_defaults(void);

/* Listens at once, and keeps no pointer into the options. NULL on failure. */
struct emulator *emulator_new(struct loop *loop, const struct emulator_options *options,
                              struct error *error);
void emulator_free(struct emulator *emulator);

/* Where a driver finds it, or its first slot: http://127.0.0.1:16732 */
const char *emulator_url(const struct emulator *emulator);

/* NULL unless the option `control` was given. */
const char *emulator_control_url(const struct emulator *emulator);

/* Summed over the slots. */
struct emulator_counters emulator_counters(const struct emulator *emulator);

/* A document's tags, which last until the loop's next turn. False if the slot's drive lacks it. */
bool emulator_read(const struct emulator *emulator, int slot, uint32_t number, struct bytes *tags);

/* Sets a fault's probability on every slot, from text such as "reply_lost=0.01". */
MUST_USE bool emulator_set_fault(struct emulator *emulator, const char *setting,
                                 struct error *error);

/* An action of the control API with its JSON body, or ""; on one slot, or with 0 on all. */
MUST_USE bool emulator_control(struct emulator *emulator, int slot, const char *action,
                               const char *body, struct error *error);

/* The faults' names, for index 0 and up, and then NULL. */
const char *emulator_fault_name(size_t index);
