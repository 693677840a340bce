#include "emulator/faults.h"

static const char *const names[FAULT_NONE] = {
    [FAULT_REQUEST_LOST] = "request_lost",
    [FAULT_REQUEST_LATE] = "request_late",
    [FAULT_REQUEST_LATE_SILENT] = "request_late_silent",
    [FAULT_REPLY_LOST] = "reply_lost",
    [FAULT_REPLY_SILENT] = "reply_silent",
    [FAULT_STALLED] = "stalled",
    [FAULT_DRIVE_SWAPPED] = "drive_swapped",
    [FAULT_DRIVE_WOUND_BACK] = "drive_wound_back",
    [FAULT_FOREIGN_RECEIPT] = "foreign_receipt",
    [FAULT_SHIFT_EXPIRED] = "shift_expired",
    [FAULT_CONTENT_REFUSAL] = "content_refusal",
    [FAULT_ERROR_WITHOUT_DOCUMENT] = "error_without_document",
    [FAULT_ERROR_WITH_DOCUMENT] = "error_with_document",
    [FAULT_BLOCKED_WITHOUT_DOCUMENT] = "blocked_without_document",
    [FAULT_BLOCKED_WITH_DOCUMENT] = "blocked_with_document",
    [FAULT_READY_NO_RECEIPT] = "ready_no_receipt",
    [FAULT_READY_NO_RESULT] = "ready_no_result",
    [FAULT_NOT_PRINTED] = "not_printed",
    [FAULT_RUN_TWICE] = "run_twice",
    [FAULT_SHORT_RECORD] = "short_record",
    [FAULT_READ_ERROR] = "read_error",
    [FAULT_REPLY_DAMAGED] = "reply_damaged",
    [FAULT_DEAF] = "deaf",
    [FAULT_NUMBER_SKIPPED] = "number_skipped",
    [FAULT_CUT] = "cut",
    [FAULT_SHIFT_ONLY] = "shift_only",
    [FAULT_DOCUMENT_STUCK] = "document_stuck",
    [FAULT_READ_REFUSED] = "read_refused",
    [FAULT_TAGS_CUT] = "tags_cut",
    [FAULT_EMPTY_NUMBERS] = "empty_numbers",
};

const char *faults_name(enum fault_kind kind)
{
    return names[kind];
}

bool faults_find(const char *name, enum fault_kind *kind, struct error *error)
{
    for (*kind = 0; *kind < FAULT_NONE; ++*kind)
        if (text_equal(name, names[*kind]))
            return true;
    return FAIL(error, "there is no fault \"%s\"; `kvit emulate --help` lists them", name);
}

/* The output step of SplitMix64. */
uint64_t faults_mix(uint64_t value)
{
    value += 0x9E3779B97F4A7C15U;
    value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9U;
    value = (value ^ (value >> 27)) * 0x94D049BB133111EBU;
    return value ^ (value >> 31);
}

static int64_t draw(uint64_t seed, enum fault_kind stream, int64_t *count, int64_t bound)
{
    uint64_t position = (uint64_t)++ * count << 8 | stream;

    return (int64_t)(faults_mix(seed ^ faults_mix(position)) % (uint64_t)bound);
}

bool faults_strike(struct faults *faults, enum fault_kind kind, bool aimed)
{
    struct fault_odds *odds = &faults->of[kind];

    if (aimed && odds->armed > 0)
        odds->armed--;
    else if (odds->probability == 0 ||
             draw(faults->seed, kind, &odds->draws, FAULT_CERTAIN) >= odds->probability)
        return false;
    odds->fired++;
    return true;
}

enum fault_kind faults_strike_one(struct faults *faults, enum fault_kind first,
                                  enum fault_kind last, bool aimed)
{
    /* What is armed goes first, or chance could take the receipt that it waits for. */
    for (enum fault_kind kind = first; aimed && kind <= last; kind++)
        if (faults->of[kind].armed > 0 && faults_strike(faults, kind, true))
            return kind;
    for (enum fault_kind kind = first; kind <= last; kind++)
        if (faults_strike(faults, kind, false))
            return kind;
    return FAULT_NONE;
}

int64_t faults_roll(struct faults *faults, int64_t bound)
{
    return draw(faults->seed, FAULT_NONE, &faults->rolls, bound);
}
