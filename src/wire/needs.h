/* Keys of a receipt that are required, or out of place, because of the operation or another key. */
#pragma once

#include "fiscal/draft.h"

enum document_shape { SHAPE_UNKNOWN, SHAPE_RECEIPT, SHAPE_CORRECTION };

void needs_check(struct draft *draft, enum document_shape shape);
