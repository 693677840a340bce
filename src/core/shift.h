/*
 * When a slot's shift is opened and closed.
 *
 * A shift is opened explicitly, because a receipt that opens one itself takes two document
 * numbers and so lands in doubt. It is closed a margin before it expires. Each shift costs two of
 * the drive's limited documents, so no register, whatever its clock says, can make this loop fast.
 */
#pragma once

#include "fiscal/drive.h"

/* Zeroed, it knows of no shift. Times are on the monotonic clock. */
struct shift {
    enum shift_state state;
    int64_t close_at_ms;
    int64_t young_until_ms; /* a shift that we opened is not closed early before this */
    bool just_opened;
};

enum shift_need { SHIFT_NEEDS_NOTHING, SHIFT_NEEDS_OPENING, SHIFT_NEEDS_CLOSING };

/* False if the shift that was just opened is not open. */
MUST_USE bool shift_observe(struct shift *shift, const struct drive_status *status, int64_t now_ms,
                            int64_t margin_ms);

/* From one to two times the policy's, so that a pool's shifts do not all roll over together. */
int64_t shift_margin_ms(int64_t least_ms, int64_t drive);

void shift_opened(struct shift *shift, int64_t now_ms);

/* The register refused a receipt because of the shift, whatever its status says. */
void shift_refused(struct shift *shift);

enum shift_need shift_need(const struct shift *shift, int64_t now_ms);
