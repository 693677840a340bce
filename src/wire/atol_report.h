/*
 * A receipt as ATOL Online reports it, and the parts that its other answers share with a report.
 *
 * Clients act on the details. They take `wait` without an error for a formed receipt, and some
 * error codes for an order to send the sale again under a new id.
 */
#pragma once

#include "core/record.h"
#include "wire/notes.h"

/* One whole object. `error_id` is used unless the receipt is done. */
void atol_report_write(struct buffer *out, const struct receipt_record *receipt, const char *node,
                       struct uuid error_id);

/* The member "timestamp", in Moscow time. */
void atol_report_put_timestamp(struct buffer *out, int64_t unix_ms);

struct atol_error {
    const char *type;
    int code;
    const char *text;
    struct uuid id;
};

/* The member "error". NULL is written as null. */
void atol_report_put_error(struct buffer *out, const struct atol_error *error);

/* Appends plain text: "#/receipt.items[0].sum: DETAIL; #/receipt.total: DETAIL". */
void atol_report_add_notes(struct buffer *text, const struct notes *notes);
