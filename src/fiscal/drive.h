/* What a drive says of itself, and how a command to it can end: the words that drivers and the
 * core share. */
#pragma once

#include "fiscal/document.h"

enum shift_state { SHIFT_CLOSED, SHIFT_OPEN, SHIFT_EXPIRED };

enum drive_warning {
    WARNING_REPLACE_NOW = 1 << 0,  /* under 3 days left */
    WARNING_REPLACE_SOON = 1 << 1, /* under 30 days left */
    WARNING_MEMORY = 1 << 2,
    WARNING_OFD_OVERDUE = 1 << 3,
    WARNING_CRITICAL = 1 << 4,
};

struct drive_status {
    char serial[SERIAL_SIZE];
    char inn[13];
    enum format format;
    uint32_t last_number;
    enum shift_state shift;
    int64_t shift_left_ms; /* of an open shift, by the register's own clock; -1 if not told */
    unsigned warnings;
    int64_t ofd_backlog; /* documents that the OFD has not confirmed; -1 if not told */

    /* Empty or 0 if not told. */
    uint32_t shift_number, number_in_shift; /* the second of the shift's last receipt */
    int64_t expires_s;                      /* Unix time, as are the next two */
    int64_t clock_s;                        /* the register's own */
    int64_t ofd_oldest_s;                   /* of the backlog, by the register's clock */
    unsigned tax_systems;                   /* bits of enum tax_system: those registered */
    char registration[21], ofd_inn[13], fns_site[64];
};

enum outcome {
    OUTCOME_NOT_SENT, /* provably nothing reached the device */
    OUTCOME_DONE,     /* a complete reply that tells of success */
    OUTCOME_UNKNOWN,  /* anything else, an error reply included: paper can run out after signing */
};

/* Whose fault a failure is. It never says whether a document was formed. */
enum blame {
    BLAME_LINK,    /* silence, or a reply that is broken or partial */
    BLAME_DEVICE,  /* the register or its drive reported trouble of its own */
    BLAME_DRIVE,   /* the drive can sign nothing at all now: spent, full, or cut off from the OFD */
    BLAME_SHIFT,   /* the shift has expired, or is not in the state that the command needs */
    BLAME_CONTENT, /* the register refused what the receipt says */
};

struct fault {
    enum blame blame;
    int code; /* the device's own, or 0 */
    char text[256];
};

/* How a command ended. What it points to is valid during the callback that delivers it. */
struct reply {
    enum outcome outcome;
    struct fault fault; /* unless done; after a fence, the attempt's own error if it had one */
    const struct drive_status *status; /* of a status command that is done */
    const struct document *document;   /* of a read or a receipt that is done; after a fence, what
                                          the device remembers of the attempt's success, or NULL */
};

const char *drive_warning_name(enum drive_warning warning);
const char *drive_format_name(enum format format);
