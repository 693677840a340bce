/*
 * A Shtrih-M register above its link layer: a request in, a reply out.
 *
 * It numbers its commands and codes by itself, apart from the driver: a mistake in a shared table
 * would agree with itself.
 */
#pragma once

#include "emulator/till.h"

enum machine_error {
    ERROR_NONE,
    ERROR_DRIVE_STATE = 0x02,
    ERROR_NO_DATA = 0x08,
    ERROR_TOO_LARGE = 0x10,
    ERROR_ARGUMENTS = 0x33,
    ERROR_UNKNOWN_COMMAND = 0x37,
    ERROR_RECEIPT_IS_OPEN = 0x4A,
    ERROR_PASSWORD = 0x4F,
    ERROR_STILL_PRINTING = 0x50,
    ERROR_NO_RECEIPT = 0x55,
    ERROR_CONTINUE_PRINTING = 0x58,
    ERROR_OTHER_OPERATOR = 0x59,
    ERROR_NO_TABLE = 0x5D,
    ERROR_OPERATION = 0x5E,
    ERROR_NO_PAPER = 0x6B,
    ERROR_SUBMODE = 0x72,
    ERROR_MODE = 0x73,
    ERROR_MARK_ORDER = 0xA1,
    ERROR_MARKS_FULL = 0xA3,
};

/* What the drive has begun and not finished. */
enum machine_work {
    WORK_NONE,
    WORK_RECEIPT,
    WORK_BARE_CORRECTION, /* of format 1.05 */
    WORK_SHIFT_OPENING,
    WORK_SHIFT_CLOSING,
    WORK_ORPHAN, /* the register has forgotten it, and the drive has not */
};

enum machine_aftermath { AFTERMATH_REPLY, AFTERMATH_HANG_UP, AFTERMATH_RESTART };

enum { MACHINE_PIECE_MAX = 252 }; /* of a reply's data */

/* Zero all but `till`. Times are by loop_now_ms. */
struct machine {
    struct till *till;
    int64_t printing_until_ms;
    int64_t paper_back_ms;       /* 0 unless the paper ran out and printing has not been resumed */
    int64_t unreadable_until_ms; /* of the archive's tags */
    bool skips_paper_once;

    /* The open document. */
    enum machine_work work;
    uint8_t clerk, type;
    struct buffer tags;
    size_t item; /* where the value of the last item starts, if nothing follows it; else 0 */
    int64_t items, items_kopecks;
    struct buffer loaded;
    struct buffer mark_on_trial, accepted_marks; /* lists: code, status, result; and again */
    struct sheet sheet;

    /* The document that is being read. */
    struct buffer reading;
    size_t read_size, element_end;
};

/* One command as it runs. */
struct machine_call {
    struct machine *machine;
    struct till *till;
    uint8_t clerk;
    struct bytes arguments;
    int64_t took_ms;
    struct buffer *reply; /* for its data, which count only without an error */
    enum machine_aftermath aftermath;
};

/* Returns an error code. */
typedef uint8_t machine_command(struct machine_call *call);

/* The command of a request: one byte, or FF and another. */
unsigned machine_code(struct bytes request);

/* Whether it is a command that forms a receipt or a correction. */
bool machine_closes_receipt(unsigned code);

/* How long the request will take. */
int64_t machine_duration_ms(struct machine *machine, struct bytes request);

/* Appends the reply. The work began `took_ms` ago. */
enum machine_aftermath machine_run(struct machine *machine, struct bytes request, int64_t took_ms,
                                   struct buffer *reply);

/* Forgets what a power cut would lose, and releases its memory. */
void machine_reset(struct machine *machine);

/* For the files that hold the commands. */

int64_t machine_now_ms(const struct machine *machine);
uint8_t machine_submode(const struct machine *machine);
uint8_t machine_error_of(const struct refusal *refusal);

/* The `error_code` setting, or else one of these. */
uint8_t machine_pick_error(struct till *till, const char *codes);
