/*
 * One emulated register with its drive, whatever protocol it is reached by.
 *
 * Every change is immediate: a face waits for till_duration_ms itself, and then calls here. A
 * document is in the archive and in the journal before the call that formed it returns.
 */
#pragma once

#include "emulator/faults.h"
#include "emulator/till_archive.h"
#include "fiscal/drive.h"

enum {
    TILL_ZONE_S = 3 * 3600, /* its clock shows Moscow time */
    TILL_DAY_S = 24 * 3600,
    TILL_WAIT_MS_MAX = DAY_MS,
    TILL_CAPACITY_MAX = 100000000,
};

/* A document that has just been signed. */
struct imprint {
    int slot;
    enum sheet_kind kind;
    const struct attributes *attributes;
    struct bytes tags;
    int64_t start_ms, end_ms; /* Unix time */
};

/* What the registers of a rack share. */
struct till_shared {
    struct loop *loop;
    struct registrant seller;
    int64_t jitter_percent, shift_ms;
    void (*witness)(void *context, const struct imprint *imprint); /* or NULL */
    void *context;
    struct sheet report; /* for the shift reports that a register makes by itself */
};

/* What the control API may change at any time. */
struct till_settings {
    int64_t delay_ms, late_ms;
    int64_t capacity;
    int64_t days_left;       /* of the drive's life; from 0 down it signs nothing */
    int64_t ofd_silent_days; /* 0 while the OFD confirms documents */
    int64_t ofd_confirm_ms;  /* how long it then takes over each */
    int64_t clock_skew_s;    /* how far the register's clock is ahead */
    int64_t clock_drift_ppm; /* and how fast it gains on top of that */
    int64_t error_code;      /* the protocol's, for faults that end in an error; 0 to vary it */
    bool broken;             /* the drive has a critical fault */
    bool offline;            /* the register takes up no work */
    bool disconnected;       /* the service in front of it takes none either */

    /* Only Shtrih-M has the rest. */
    int64_t aimed_command; /* that armed faults wait for; 0 for those that close a receipt */
    int64_t cut_at;        /* which byte from now, either way, is lost with the connection; or 0 */
    int64_t mark_result;   /* tag 2106 of a marking check; 0 passes, and 255 is no answer */
    bool prints, no_paper, vat_by_host, turns_vat_20, is_nano;
};

/* A drive that has been taken out of its register, with the settings that were its own. */
struct loose_drive {
    char serial[SERIAL_SIZE]; /* empty for none */
    struct till_archive archive;
    uint32_t confirmed, shift, shift_receipts;
    bool shift_is_open, broken;
    int64_t shift_ends_ms, capacity, days_left;
};

struct till {
    struct till_shared *shared;
    int slot, port;
    char registration[17];
    struct till_settings settings;
    struct faults faults;
    struct emulator_counters counters; /* but for the faults, which count themselves */
    int64_t late_closes;    /* commands on their way that would close whichever receipt is open */
    int64_t drift_since_ms; /* by loop_now_ms */
    struct till_settings fresh; /* as they were at the start: those of a new drive */
    struct loose_drive spare;   /* the one that was last taken out */

    /* The drive. */
    char serial[SERIAL_SIZE];
    unsigned swaps;
    struct till_archive archive;
    uint32_t confirmed;   /* the last document that the OFD had at `confirmed_ms` */
    int64_t confirmed_ms; /* by loop_now_ms */
    uint32_t shift, shift_receipts;
    bool shift_is_open;
    int64_t shift_ends_ms; /* by loop_now_ms */
};

/* Fits a drive that holds only its registration. The fields up to `faults` must be set. */
void till_init(struct till *till, size_t archive_bytes);
void till_clear(struct till *till);

/* The documents that the OFD has not confirmed. */
struct till_backlog {
    uint32_t count;
    uint32_t first_number; /* 0 if there are none, as is the next */
    int64_t first_time_s;  /* by the register's clock */
};

/* What the register's clock shows now, and will show when loop_now_ms reaches `at_ms`. */
struct local_time till_clock(const struct till *till);
struct local_time till_clock_at(const struct till *till, int64_t at_ms);

struct till_backlog till_backlog(const struct till *till);
enum shift_state till_shift_state(const struct till *till);
unsigned till_warnings(const struct till *till); /* of enum drive_warning */

static inline bool till_is_reachable(const struct till *till)
{
    return !till->settings.offline && !till->settings.disconnected;
}

/* How long the next document takes. */
int64_t till_duration_ms(struct till *till);

/* Whether the drive and the shift allow a document of that kind now. */
MUST_USE bool till_allows(const struct till *till, enum sheet_kind kind, struct refusal *refusal);

/* Whether it would sign the draft; if so, the sheet is ready for till_sign. Changes nothing. */
MUST_USE bool till_prepare(const struct till *till, const struct till_draft *draft,
                           struct sheet *sheet, struct refusal *refusal);

/* Forms the document; a receipt first opens a closed shift. The work began `took_ms` ago. */
struct attributes till_sign(struct till *till, struct sheet *sheet, int64_t took_ms);

/* Opens the shift if it is closed, as the start of a receipt does. */
void till_begin_receipt(struct till *till);

/* Reads the archive. The attributes are those of the short record. */
MUST_USE bool till_read(const struct till *till, int64_t number, struct archived_document *entry,
                        struct attributes *attributes, struct refusal *refusal);

/* Appends the tags that a short record amounts to. */
void till_add_short_tags(const struct attributes *attributes, struct buffer *tags);

/* What befalls a register from outside. */

void till_change(struct till *till, const struct till_settings *settings);
void till_expire_shift(struct till *till);

/* Fits a new drive, and keeps the old one as the spare. */
void till_swap_drive(struct till *till);

/* Exchanges the drive with the spare. False if there is none. */
MUST_USE bool till_swap_back(struct till *till);

/* Opens and closes shifts until the last document has that number. */
void till_fill(struct till *till, int64_t last_number);

/* Forgets its last documents, but never its registration. */
void till_wind_back(struct till *till, int64_t documents);

/* Somebody else's cash sale, with `extra` tags. They close an expired shift first. */
MUST_USE bool till_sell_foreign(struct till *till, int64_t kopecks, struct bytes extra,
                                struct refusal *refusal);

/* Draws the faults that come just before a receipt. */
void till_tempt_fate(struct till *till);
