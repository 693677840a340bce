/* Whether a receipt can be formed here and now: by the drives' formats, the date and its size. */
#pragma once

#include "fiscal/draft.h"

/* Leaves out, with a warning, what drives of those `formats` cannot take and a receipt can spare.
 */
void fitness_trim(struct draft *draft, unsigned formats);

/*
 * Refuses each part that keeps the receipt from all drives of those `formats`, and warns of what
 * one of them would form with a loss. `receipt` is the draft's encoding.
 */
void fitness_check_formats(struct draft *draft, struct bytes receipt, unsigned formats);

/* Refuses a correction of the future, and warns of a VAT rate of the past. */
void fitness_check_date(struct draft *draft, int64_t unix_s);

/* Refuses a receipt, or a list in it, that a drive has no room for once the marker is in. */
void fitness_check_size(struct draft *draft, struct bytes receipt);
