/* Receipts, slots and reviews as the native API shows them. */
#pragma once

#include "base/buffer.h"
#include "core/record.h"
#include "core/review.h"

/* Each writes members into an object that the caller has opened. */

void records_write_receipt(struct buffer *out, const struct receipt_record *receipt);

/* What is known of a receipt before it is stored. */
void records_write_draft(struct buffer *out, const struct receipt_record *receipt);

void records_write_history(struct buffer *out, const struct change_record *history, size_t count);

/* Nothing for a final receipt. */
void records_write_waiting(struct buffer *out, const struct receipt_record *receipt,
                           const struct waiting_record *waiting);

void records_write_slot(struct buffer *out, const struct slot_record *slot, int64_t now_ms);

void records_write_review(struct buffer *out, const struct review *review);
