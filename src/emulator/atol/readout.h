/* What a register says of itself and of its documents, as members of a task's `result`. */
#pragma once

#include "emulator/till.h"

void readout_fn_status(struct buffer *out, const struct till *till);
void readout_fn_info(struct buffer *out, const struct till *till);
void readout_shift_status(struct buffer *out, const struct till *till);
void readout_device_status(struct buffer *out, const struct till *till);
void readout_device_info(struct buffer *out, const struct till *till);
void readout_ofd_status(struct buffer *out, const struct till *till);
void readout_registration(struct buffer *out, const struct till *till);

/* `documentTLV`: one key per tag, or those of the short record. */
void readout_document(struct buffer *out, const struct archived_document *entry,
                      const struct attributes *attributes);

/* `fiscalParams`. A partial one has only what the drive says of any last document. */
void readout_fiscal_params(struct buffer *out, const struct till *till,
                           const struct attributes *attributes, bool is_partial);

/* The whole result of checking `count` codes, each with that value of tag 2106. */
void readout_mark_checks(struct buffer *out, int64_t count, int result);
