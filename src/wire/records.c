#include "wire/records.h"

#include "base/json_write.h"

void records_put_time(struct buffer *out, const char *key, int64_t unix_ms)
{
    if (unix_ms != 0)
        json_put_text(out, key, calendar_format_utc(unix_ms).text);
}

void records_put_if_told(struct buffer *out, const char *key, int64_t number)
{
    if (number != 0)
        json_put_integer(out, key, number);
}

void records_put_attributes(struct buffer *out, const struct attributes *attributes)
{
    json_put_text(out, "fn_number", attributes->serial);
    json_put_integer(out, "fiscal_document_number", attributes->number);
    json_put_integer(out, "fiscal_document_attribute", attributes->sign);
    records_put_if_told(out, "shift_number", attributes->shift);
    records_put_if_told(out, "fiscal_receipt_number", attributes->number_in_shift);
    if (attributes->time.seconds != 0)
        json_put_text(out, "receipt_datetime", calendar_format_local(attributes->time).text);
    if (attributes->total_kopecks >= 0)
        json_put_decimal(out, "total", attributes->total_kopecks, 2);
}

/* The device's own words if it gave any, or else what the reason means. */
static const char *detail_of(const struct receipt_record *receipt)
{
    return receipt->error_text != NULL ? receipt->error_text
                                       : reason_words(receipt->life.reason).meaning;
}

void records_write_draft(struct buffer *out, const struct receipt_record *receipt)
{
    json_put_text(out, "pool", receipt->pool);
    json_put_text(out, "external_id", receipt->external_id);
    if (receipt->operation != OPERATION_UNKNOWN) {
        json_put_text(out, "operation",
                      receipt_operation_name(receipt->operation, receipt->is_correction));
        json_put_decimal(out, "total", receipt->total_kopecks, 2);
    }
    if (receipt->warnings != NULL)
        json_put_raw(out, "warnings", bytes_of_text(receipt->warnings));
}

void records_write_receipt(struct buffer *out, const struct receipt_record *receipt)
{
    enum state state = receipt->life.state;

    json_put_text(out, "id", uuid_format(receipt->id).text);
    records_write_draft(out, receipt);
    json_put_optional(out, "correlation_id", receipt->correlation_id);
    json_put_optional(out, "pinned_slot", receipt->schedule.slot);
    json_put_optional(out, "after", receipt->schedule.after);
    if (receipt->repairs != NULL)
        json_put_text(out, "repairs", uuid_format(*receipt->repairs).text);
    records_put_if_told(out, "priority", receipt->schedule.priority);
    json_put_text(out, "state", state_name(state));
    json_put_integer(out, "version", receipt->life.version);
    records_put_time(out, "accepted_at", receipt->accepted_ms);
    records_put_time(out, "changed_at", receipt->changed_ms);
    if (state != STATE_QUEUED)
        json_put_optional(out, "slot", receipt->slot);
    if (state == STATE_DONE) {
        json_open_object(out, "document");
        records_put_attributes(out, &receipt->attributes);
        json_put_optional(out, "ecr_registration_number", receipt->registration);
        json_put_text(out, "qr", document_qr(&receipt->attributes).text);
        json_close_object(out);
    }
    if (state == STATE_FAILED) {
        json_open_object(out, "error");
        json_put_text(out, "code", reason_words(receipt->life.reason).code);
        json_put_text(out, "detail", detail_of(receipt));
        records_put_if_told(out, "device_code", receipt->error_code);
        json_close_object(out);
    }
}

void records_write_history(struct buffer *out, const struct change_record *history, size_t count)
{
    json_open_array(out, "history");
    for (const struct change_record *change = history; change < history + count; change++) {
        json_open_object(out, NULL);
        json_put_integer(out, "version", change->version);
        json_put_text(out, "state", state_name(change->state));
        records_put_time(out, "at", change->at_ms);
        json_put_optional(out, "slot", change->slot);
        json_put_optional(out, "reason", reason_words(change->reason).code);
        json_put_optional(out, "detail", change->detail);
        json_close_object(out);
    }
    json_close_array(out);
}

static struct reason_words why_queued(const struct waiting_record *waiting)
{
    const int64_t *slots = waiting->slots;

    if (waiting->is_pool_held)
        return reason_words(REASON_POOL_HELD);
    if (waiting->follows)
        return (struct reason_words){"after", "The receipt that it must follow is not done yet."};
    if (waiting->is_held)
        return (struct reason_words){"held", "Its pool holds new receipts back for hold_ms."};
    if (slots[HEALTH_READY] + slots[HEALTH_BUSY] + slots[HEALTH_STARTING] > 0)
        return (struct reason_words){"in_queue", "It waits for a free slot."};
    for (int health = 0; health < HEALTH_COUNT; health++)
        if (slots[health] > 0)
            return (struct reason_words){"slots_down", "No slot that could form it is at work."};
    return (struct reason_words){"no_slot", "Its pool has no slot that could form it."};
}

struct reason_words records_why_waiting(enum state state, enum reason reason,
                                        const struct waiting_record *waiting)
{
    if (state == STATE_QUEUED)
        return why_queued(waiting);
    if (state == STATE_SENT)
        return (struct reason_words){"on_slot",
                                     "Its slot is forming it, or learning whether it did."};
    return reason_words(reason);
}

void records_write_waiting(struct buffer *out, const struct receipt_record *receipt,
                           const struct waiting_record *waiting)
{
    if (state_is_final(receipt->life.state))
        return;

    struct reason_words why =
        records_why_waiting(receipt->life.state, receipt->life.reason, waiting);
    json_open_object(out, "waiting");
    json_put_text(out, "reason", why.code);
    json_put_text(out, "detail", why.meaning);
    json_close_object(out);
}
