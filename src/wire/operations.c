#include "wire/operations.h"

#include "base/json_write.h"
#include "wire/records.h"

static void put_if_known(struct buffer *out, const char *key, int64_t number)
{
    if (number >= 0)
        json_put_integer(out, key, number);
}

static void put_reconciliation(struct buffer *out, const struct drive_record *drive)
{
    records_put_time(out, "reconciled_at", drive->reconciled_ms);
    if (drive->reconciled_ms != 0)
        json_put_integer(out, "reconciled_through", drive->reconciled_number);
    json_put_integer(out, "unreconciled", drive->unreconciled);
    if (drive->is_being_reconciled)
        json_put_boolean(out, "reconciling", true);
}

static void put_drive(struct buffer *out, const struct drive_record *drive,
                      const struct policy *policy, int64_t now_ms)
{
    const struct wear *wear = &drive->wear;
    struct forecast forecast = wear_forecast(wear, policy);

    json_open_array(out, "warnings");
    for (unsigned warning = 1; warning <= WARNING_CRITICAL; warning <<= 1)
        if (wear->warnings & warning)
            json_put_text(out, NULL, drive_warning_name((enum drive_warning)warning));
    json_close_array(out);
    if (drive->id == 0)
        return;
    json_put_text(out, "fn_number", drive->serial);
    json_put_integer(out, "last_document_number", wear->last_number);
    if (drive->is_unread)
        json_put_boolean(out, "unread", true);
    json_put_text(out, "format", drive_format_name(drive->format));
    records_put_if_told(out, "shift_number", drive->shift_number);
    records_put_time(out, "expires_at", wear->expires_s * SECOND_MS);
    json_put_integer(out, "documents_left", forecast.documents_left);
    put_if_known(out, "documents_a_day", forecast.documents_a_day);
    put_if_known(out, "days_left", forecast.days_left);
    put_if_known(out, "ofd_backlog", wear->ofd_backlog);
    records_put_time(out, "ofd_oldest_at", wear->ofd_oldest_s * SECOND_MS);
    if (wear->clock_s != 0)
        json_put_integer(out, "clock_drift_s", wear_drift_s(wear));
    put_reconciliation(out, drive);
    records_put_time(out, "checked_at", wear->checked_ms);
    json_put_integer(out, "age_ms", greater(now_ms - wear->checked_ms, 0));
}

void operations_write_slot(struct buffer *out, const struct slot_record *slot,
                           const struct policy *policy, int64_t now_ms)
{
    struct reason_words reason = reason_words(slot->reason);

    json_put_text(out, "name", slot->name);
    json_put_text(out, "pool", slot->pool);
    json_put_optional(out, "node", slot->node);
    json_put_text(out, "state", health_name(slot->health));
    json_put_text(out, "mode",
                  slot->mode == MODE_WORKING ? "working" : health_name(health_in_mode(slot->mode)));
    json_put_optional(out, "reason", reason.code);
    json_put_optional(out, "detail", slot->detail != NULL ? slot->detail : reason.meaning);
    put_drive(out, &slot->drive, policy, now_ms);
}

void operations_write_drive(struct buffer *out, const struct drive_record *drive,
                            const struct policy *policy, int64_t now_ms)
{
    const char *state = drive->is_in_slot ? "in_service" : "out_of_service";

    json_put_text(out, "state", drive->written_off_ms != 0 ? "written_off" : state);
    json_put_text(out, "inn", drive->inn);
    json_put_optional(out, "slot", drive->slot);
    records_put_time(out, "adopted_at", drive->attached_ms);
    records_put_time(out, "retired_at", drive->retired_ms);
    put_drive(out, drive, policy, now_ms);
}

void operations_write_node(struct buffer *out, const struct node_record *node)
{
    const char *state = node->is_leaving ? "leaving" : "live";

    json_put_text(out, "name", node->name);
    json_put_text(out, "state", node->is_alive ? state : "gone");
    json_put_text(out, "version", node->version);
    json_put_integer(out, "slots_held", node->held);
    json_put_integer(out, "slots_offered", node->offered);
    records_put_time(out, "configured_at", node->enrolled_ms);
    records_put_time(out, "seen_at", node->seen_ms);
}

static void put_document(struct buffer *out, const struct stray *stray)
{
    records_put_attributes(out, &stray->attributes);
    if (stray->attributes.operation != OPERATION_UNKNOWN)
        json_put_text(out, "operation", receipt_operation_name(stray->attributes.operation, false));
    json_put_optional(out, "marker", stray->marker.text);
    json_put_boolean(out, "short_record", stray->is_short);
}

void operations_write_stray(struct buffer *out, const struct stray *stray)
{
    json_put_text(out, "finding", reason_words(stray->reason).code);
    put_document(out, stray);
    json_put_boolean(out, "candidate", stray->is_candidate);
}

static void put_difference(struct buffer *out, const struct difference *difference)
{
    const struct check *recorded = &difference->recorded;

    json_open_object(out, NULL);
    json_put_integer(out, "fiscal_document_number", recorded->number);
    json_put_text(out, "difference", discord_name(difference->discord));
    if (recorded->receipt != 0) {
        json_open_object(out, "store");
        json_put_text(out, "receipt", uuid_format(difference->receipt_id).text);
        json_put_optional(out, "external_id", difference->external_id);
        json_put_integer(out, "fiscal_document_attribute", recorded->sign);
        if (recorded->operation != OPERATION_UNKNOWN)
            json_put_text(out, "operation", receipt_operation_name(recorded->operation, false));
        json_put_decimal(out, "total", recorded->total_kopecks, 2);
        json_close_object(out);
    }
    if (difference->found.attributes.number != 0) {
        json_open_object(out, "archive");
        put_document(out, &difference->found);
        json_close_object(out);
    }
    json_close_object(out);
}

static void put_store_view(struct buffer *out, const struct review *review)
{
    const struct review_receipt *receipt = &review->about;

    json_open_object(out, "store");
    records_put_if_told(out, "last_document_number", review->recorded_number);
    if (receipt->external_id != NULL) {
        json_put_text(out, "pool", receipt->pool);
        json_put_text(out, "external_id", receipt->external_id);
        json_put_text(out, "state", state_name(receipt->state));
        json_put_text(out, "marker", marker_of(receipt->id).text);
    }
    if (receipt->operation != OPERATION_UNKNOWN) {
        json_put_text(out, "operation",
                      receipt_operation_name(receipt->operation, receipt->is_correction));
        json_put_decimal(out, "total", receipt->total_kopecks, 2);
    }
    json_close_object(out);
}

static void put_evidence(struct buffer *out, const struct review *review)
{
    json_open_object(out, "evidence");
    json_put_optional(out, "fn_number", review->serial);
    json_put_optional(out, "cause", reason_words(review->cause).code);
    json_put_optional(out, "detail", review->detail);
    json_put_optional(out, "command", review->excerpt);
    records_put_if_told(out, "attempts", review->attempts.count);
    records_put_time(out, "first_attempt_at", review->attempts.first_ms);
    records_put_time(out, "last_attempt_at", review->attempts.last_ms);
    put_store_view(out, review);
    json_open_object(out, "archive");
    json_put_optional(out, "fn_number", review->found_serial);
    records_put_if_told(out, "last_document_number", review->found_number);
    json_close_object(out);
    json_open_array(out, "documents");
    for (size_t i = 0; i < review->stray_count; i++) {
        json_open_object(out, NULL);
        operations_write_stray(out, &review->strays[i]);
        json_close_object(out);
    }
    json_close_array(out);
    if (review->difference_count > 0) {
        json_open_array(out, "differences");
        for (size_t i = 0; i < review->difference_count; i++)
            put_difference(out, &review->differences[i]);
        json_close_array(out);
    }
    json_close_object(out);
}

void operations_write_review(struct buffer *out, const struct review *review, int64_t now_ms)
{
    int64_t until_ms = review->closed_ms != 0 ? review->closed_ms : now_ms;

    json_put_integer(out, "id", review->id);
    json_put_integer(out, "version", review->version);
    json_put_text(out, "kind", reason_words(review->kind).code);
    json_put_text(out, "summary", reason_words(review->kind).meaning);
    json_put_optional(out, "slot", review->slot);
    json_put_optional(out, "subject", review->subject);
    if (review->about.external_id != NULL)
        json_put_text(out, "receipt", uuid_format(review->about.id).text);
    json_put_optional(out, "owner", review->owner);
    records_put_time(out, "opened_at", review->opened_ms);
    records_put_time(out, "closed_at", review->closed_ms);
    json_put_integer(out, "age_ms", greater(until_ms - review->opened_ms, 0));
    json_put_boolean(out, "overdue", review->overdue_ms != 0 && review->overdue_ms <= until_ms);
    put_evidence(out, review);

    json_open_array(out, "actions");
    for (enum review_action action = 0; action < ACTION_COUNT; action++)
        if (review_consequence(review, action) != NULL)
            json_put_text(out, NULL, review_action_name(action));
    json_close_array(out);
    json_open_object(out, "consequences");
    for (enum review_action action = 0; action < ACTION_COUNT; action++)
        json_put_optional(out, review_action_name(action), review_consequence(review, action));
    json_close_object(out);
}

void operations_write_trail(struct buffer *out, const struct trail_record *record)
{
    json_put_integer(out, "id", record->id);
    records_put_time(out, "at", record->at_ms);
    json_put_optional(out, "operator", record->operator_name);
    json_put_text(out, "action", record->action);
    records_put_if_told(out, "review", record->review);
    records_put_if_told(out, "review_version", record->review_version);
    json_put_optional(out, "subject", record->subject);
    json_put_optional(out, "detail", record->detail);
    json_put_optional(out, "comment", record->comment);
}
