/* Receipts as the native API shows them. Operators' records are in operations.h. */
#pragma once

#include "base/buffer.h"
#include "core/record.h"

/* Each writes members into an object that the caller has opened. */

void records_write_receipt(struct buffer *out, const struct receipt_record *receipt);

/* What is known of a receipt before it is stored. */
void records_write_draft(struct buffer *out, const struct receipt_record *receipt);

void records_write_history(struct buffer *out, const struct change_record *history, size_t count);

/* Nothing for a final receipt. */
void records_write_waiting(struct buffer *out, const struct receipt_record *receipt,
                           const struct waiting_record *waiting);

/* What other records share. The first two write nothing for 0. */
void records_put_time(struct buffer *out, const char *key, int64_t unix_ms);
void records_put_if_told(struct buffer *out, const char *key, int64_t number);
void records_put_attributes(struct buffer *out, const struct attributes *attributes);

/* For a receipt that is not final. */
struct reason_words records_why_waiting(enum state state, enum reason reason,
                                        const struct waiting_record *waiting);
