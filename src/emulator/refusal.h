/* Why an emulated register says no. Each protocol has its own codes for these. */
#pragma once

#include "base/text.h"

enum refusal_kind {
    /* The state of the drive. */
    REFUSAL_SHIFT_EXPIRED,
    REFUSAL_SHIFT_CLOSED,
    REFUSAL_SHIFT_OPEN,
    REFUSAL_DRIVE_EXPIRED,
    REFUSAL_DRIVE_FULL,
    REFUSAL_DRIVE_BROKEN,
    REFUSAL_OFD_OVERDUE,
    REFUSAL_NO_DOCUMENT,
    /* The content of a receipt. */
    REFUSAL_FIELD,
    REFUSAL_SUM,
    REFUSAL_QUANTITY,
    REFUSAL_OVERPAID,
    REFUSAL_UNDERPAID,
    REFUSAL_TAX_SYSTEM,
    REFUSAL_VAT,
};

struct refusal {
    enum refusal_kind kind;
    char text[256];
};

/* Fills the refusal, and is false, so that a caller can `return REFUSE(...)`. */
#define REFUSE(refusal, why, ...)                                                                  \
    ((refusal)->kind = (why), TEXT_FORMAT((refusal)->text, __VA_ARGS__), false)
