/*
 * A command to form a receipt: the one parser and validator behind every route.
 *
 * It works in two stages. command_read depends on nothing but the request, so a repeat always
 * reads the same. command_complete brings in the configuration, the drives and the date; what it
 * refuses may still be a repeat of a receipt accepted when those were different.
 */
#pragma once

#include "base/json_read.h"
#include "core/record.h"
#include "wire/notes.h"

enum dialect {
    DIALECT_NATIVE,  /* unknown keys are refused */
    DIALECT_ATOL_V4, /* unknown keys are ignored, and the defaults are ATOL Online's */
    DIALECT_ATOL_V5,
};

/* A version byte, then a digest of the caller's fiscal content. */
struct fingerprint {
    uint8_t bytes[17];
};

/* Everything in it lives in the arena; nothing points into the JSON tree. */
struct command {
    struct arena *arena;
    const char *pool, *external_id;
    const char *correlation_id, *callback_url; /* each may be NULL */
    struct bytes receipt;                      /* its tags, once it is complete */
    struct fingerprint fingerprint;
    struct schedule schedule;
    bool may_repeat; /* it could have been accepted once, whatever its faults are now */
    bool is_cancel;  /* then it has no receipt, no fingerprint and nothing to complete */
    struct notes faults, warnings;
    struct draft *draft; /* between the two stages */
};

/* ATOL Online names the pool and the operation in the path; a native command carries them. */
struct command_route {
    enum dialect dialect;
    const char *pool, *operation; /* NULL for DIALECT_NATIVE */
};

/* False if there are faults, and then it lists them all. `pool` is set if it could be read. */
MUST_USE bool command_read(struct command *command, struct arena *arena,
                           const struct command_route *route, const struct json *json);

/* A pool's legal entity, and its defaults for a receipt. All but `inn` may be NULL. */
struct seller {
    const char *inn, *sno, *email, *payment_address, *cashier;
};

/* For a configuration: names the first setting that a receipt could not carry. */
MUST_USE bool seller_check(const struct seller *seller, struct error *error);

/*
 * Adds the seller's defaults to a command that was read, and checks that a drive of one of the
 * `formats` can form it. False if there are faults. It may follow a read that failed, to make the
 * list of faults whole.
 */
MUST_USE bool command_complete(struct command *command, const struct seller *seller,
                               unsigned formats, int64_t wall_ms);
