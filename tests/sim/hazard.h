/*
 * What may go wrong outside the emulator. Each seed draws which hazards it has, and how often:
 * a world with only a few of them reaches depths that one with all of them never does.
 */
#pragma once

#include "base/check.h"

enum hazard {
    /* For each call. */
    HAZARD_CALL_REFUSED,
    HAZARD_REQUEST_DROPPED,
    HAZARD_REQUEST_DELAYED,
    HAZARD_REPLY_DROPPED,
    HAZARD_REPLY_DELAYED,
    HAZARD_RECEIPT_STRANDED, /* on its way until its slot next claims */
    HAZARD_CLOSE_ORPHANED,   /* a Shtrih-M receipt's close is late, and its sender is killed */

    /* For each write, flush or commit. */
    HAZARD_WRITE_FAILED,
    HAZARD_SYNC_FAILED,
    HAZARD_DISK_TIGHT,
    HAZARD_COMMIT_SLOW,
    HAZARD_COMMIT_UNCONFIRMED,

    /* For each message between nodes. */
    HAZARD_NEWS_LATE,
    HAZARD_NEWS_TWICE,
    HAZARD_NEWS_LOST,

    /* For each of a storm's ticks. */
    HAZARD_KILL,
    HAZARD_POWER_LOSS,
    HAZARD_SIGTERM,
    HAZARD_RELOAD,
    HAZARD_FREEZE,
    HAZARD_PAUSE, /* a freeze just after a send, or between a commit and its delivery */
    HAZARD_STORE_CUT,
    HAZARD_RACK_CUT,
    HAZARD_CLOCK_JUMP,
    HAZARD_RACK_CLOCK_JUMP,
    HAZARD_DARK_SILENT,
    HAZARD_DARK_CLOSING,
    HAZARD_DARK_REFUSING,
    HAZARD_OFFLINE,
    HAZARD_DISCONNECTED,
    HAZARD_BROKEN,
    HAZARD_EXPIRED,
    HAZARD_FULL,
    HAZARD_OFD_SILENT,
    HAZARD_SLOW,
    HAZARD_NO_PAPER,
    HAZARD_ARM,
    HAZARD_FOREIGN,
    HAZARD_TWIN, /* a stranger's sale for the sum of the receipt that is being formed */
    HAZARD_FORGERY,
    HAZARD_EXPIRE_SHIFT,
    HAZARD_SHORTEN,
    HAZARD_SWAP,
    HAZARD_WIND_BACK,
    HAZARD_OFD_SLOW,
    HAZARD_DRIVE_LOST,
    HAZARD_ORDER,     /* any order, to any slots */
    HAZARD_WRITE_OFF, /* of any drive */
    HAZARD_RESTORE,   /* or a backup */

    HAZARD_COUNT,
};

const char *hazard_name(enum hazard hazard);

void hazard_draw_odds(void);

/* Whether it happens now; if so it is counted and traced. */
bool hazard_strikes(enum hazard hazard);

/* Whether it may yet strike. */
bool hazard_looms(enum hazard hazard);

/* From now on nothing strikes. */
void hazard_calm(void);
bool hazard_is_calm(void);
