#include "wire/records.h"

#include "base/json_write.h"

static void put_time(struct buffer *out, const char *key, int64_t unix_ms)
{
    json_put_text(out, key, calendar_format_utc(unix_ms).text);
}

static void put_if_told(struct buffer *out, const char *key, int64_t number)
{
    if (number != 0)
        json_put_integer(out, key, number);
}

static void put_attributes(struct buffer *out, const struct attributes *attributes)
{
    json_put_text(out, "fn_number", attributes->serial);
    json_put_integer(out, "fiscal_document_number", attributes->number);
    json_put_integer(out, "fiscal_document_attribute", attributes->sign);
    put_if_told(out, "shift_number", attributes->shift);
    put_if_told(out, "fiscal_receipt_number", attributes->number_in_shift);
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
    put_if_told(out, "priority", receipt->schedule.priority);
    json_put_text(out, "state", state_name(state));
    json_put_integer(out, "version", receipt->life.version);
    put_time(out, "accepted_at", receipt->accepted_ms);
    put_time(out, "changed_at", receipt->changed_ms);
    if (state != STATE_QUEUED)
        json_put_optional(out, "slot", receipt->slot);
    if (state == STATE_DONE) {
        json_open_object(out, "document");
        put_attributes(out, &receipt->attributes);
        json_put_optional(out, "ecr_registration_number", receipt->registration);
        json_put_text(out, "qr", document_qr(&receipt->attributes).text);
        json_close_object(out);
    }
    if (state == STATE_FAILED) {
        json_open_object(out, "error");
        json_put_text(out, "code", reason_words(receipt->life.reason).code);
        json_put_text(out, "detail", detail_of(receipt));
        put_if_told(out, "device_code", receipt->error_code);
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
        put_time(out, "at", change->at_ms);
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

    if (waiting->follows)
        return (struct reason_words){"after", "The receipt that it must follow is not done yet."};
    if (waiting->is_held)
        return (struct reason_words){"held", "Its pool holds new receipts back for hold_ms."};
    if (slots[HEALTH_READY] + slots[HEALTH_BUSY] + slots[HEALTH_STARTING] > 0)
        return (struct reason_words){"in_queue", "It waits for a free slot."};
    if (slots[HEALTH_OFFLINE] + slots[HEALTH_BLOCKED] > 0)
        return (struct reason_words){"slots_down",
                                     "Every slot that could form it is offline or blocked."};
    return (struct reason_words){"no_slot", "Its pool has no slot that could form it."};
}

void records_write_waiting(struct buffer *out, const struct receipt_record *receipt,
                           const struct waiting_record *waiting)
{
    struct reason_words why = reason_words(receipt->life.reason);

    if (state_is_final(receipt->life.state))
        return;
    if (receipt->life.state == STATE_QUEUED)
        why = why_queued(waiting);
    if (receipt->life.state == STATE_SENT)
        why =
            (struct reason_words){"on_slot", "Its slot is forming it, or learning whether it did."};
    json_open_object(out, "waiting");
    json_put_text(out, "reason", why.code);
    json_put_text(out, "detail", why.meaning);
    json_close_object(out);
}

static void put_warnings(struct buffer *out, unsigned warnings)
{
    json_open_array(out, "warnings");
    for (unsigned warning = 1; warning <= WARNING_CRITICAL; warning <<= 1)
        if (warnings & warning)
            json_put_text(out, NULL, drive_warning_name((enum drive_warning)warning));
    json_close_array(out);
}

void records_write_slot(struct buffer *out, const struct slot_record *slot, int64_t now_ms)
{
    json_put_text(out, "name", slot->name);
    json_put_text(out, "pool", slot->pool);
    json_put_text(out, "state", health_name(slot->health));
    json_put_optional(out, "reason", reason_words(slot->reason).code);
    json_put_optional(out, "detail",
                      slot->detail != NULL ? slot->detail : reason_words(slot->reason).meaning);
    put_warnings(out, slot->warnings);
    if (slot->serial == NULL)
        return;
    json_put_text(out, "fn_number", slot->serial);
    json_put_integer(out, "last_document_number", slot->last_number);
    json_put_text(out, "format", drive_format_name(slot->format));
    put_if_told(out, "shift_number", slot->shift_number);
    if (slot->expires_s != 0)
        put_time(out, "expires_at", slot->expires_s * SECOND_MS);
    put_time(out, "checked_at", slot->checked_ms);
    json_put_integer(out, "age_ms", greater(now_ms - slot->checked_ms, 0));
}

static void put_stray(struct buffer *out, const struct stray *stray)
{
    json_open_object(out, NULL);
    json_put_text(out, "finding", reason_words(stray->reason).code);
    put_attributes(out, &stray->attributes);
    if (stray->attributes.operation != OPERATION_UNKNOWN)
        json_put_text(out, "operation", receipt_operation_name(stray->attributes.operation, false));
    json_put_optional(out, "marker", stray->marker.text);
    json_put_boolean(out, "short_record", stray->is_short);
    json_close_object(out);
}

void records_write_review(struct buffer *out, const struct review *review)
{
    json_put_integer(out, "id", review->id);
    json_put_integer(out, "version", review->version);
    json_put_text(out, "kind", reason_words(review->kind).code);
    json_put_text(out, "summary", reason_words(review->kind).meaning);
    json_put_optional(out, "slot", review->slot);
    if (review->receipt != 0)
        json_put_text(out, "receipt", uuid_format(review->receipt_id).text);
    put_time(out, "opened_at", review->opened_ms);
    if (review->closed_ms != 0)
        put_time(out, "closed_at", review->closed_ms);

    json_open_object(out, "evidence");
    json_put_optional(out, "fn_number", review->serial);
    json_put_optional(out, "detail", review->detail);
    json_open_array(out, "documents");
    for (size_t i = 0; i < review->stray_count; i++)
        put_stray(out, &review->strays[i]);
    json_close_array(out);
    json_close_object(out);

    json_open_array(out, "actions");
    for (int action = 0; action < ACTION_COUNT; action++)
        if (review_allows(review, (enum review_action)action))
            json_put_text(out, NULL, review_action_name((enum review_action)action));
    json_close_array(out);
}
