/* Slots, drives, reviews and the audit trail as the native API shows them. */
#pragma once

#include "base/buffer.h"
#include "core/record.h"
#include "core/review.h"

/* Each writes members into an object that the caller has opened. */

void operations_write_slot(struct buffer *out, const struct slot_record *slot,
                           const struct policy *policy, int64_t now_ms);
void operations_write_drive(struct buffer *out, const struct drive_record *drive,
                            const struct policy *policy, int64_t now_ms);
void operations_write_node(struct buffer *out, const struct node_record *node);
void operations_write_stray(struct buffer *out, const struct stray *stray);
void operations_write_review(struct buffer *out, const struct review *review, int64_t now_ms);
void operations_write_trail(struct buffer *out, const struct trail_record *record);
