#include "wire/event.h"

#include <inttypes.h>

#include "base/json_write.h"
#include "base/text.h"
#include "wire/operations.h"
#include "wire/records.h"
#include "wire/rejection.h"

/* Adding an optional member keeps it. Any other change raises it. */
enum { SCHEMA_VERSION = 1 };

struct subject_text event_subject(const struct event_record *event, struct uuid id)
{
    struct subject_text subject;

    switch (event_topic(event->kind)) {
    case TOPIC_RECEIPT:
        TEXT_COPY(subject.text, uuid_format(event->receipt->id).text);
        return subject;
    case TOPIC_COMMAND:
        /* Not the receipt's id: that may be another command's, and has versions of its own. */
        TEXT_FORMAT(subject.text, "command:%s", uuid_format(id).text);
        return subject;
    case TOPIC_SLOT:
        TEXT_COPY(subject.text, event->slot->name);
        return subject;
    case TOPIC_REVIEW:
        TEXT_FORMAT(subject.text, "review:%" PRId64, event->review->id);
        return subject;
    case TOPIC_NONE:
        break;
    }
    UNREACHABLE();
}

static void put_rejection(struct buffer *out, const struct rejection *rejection)
{
    json_put_text(out, "account", rejection->account);
    json_put_optional(out, "source", rejection->source);
    json_put_optional(out, "pool", rejection->pool);
    json_put_optional(out, "external_id", rejection->external_id);
    json_put_optional(out, "correlation_id", rejection->correlation_id);
    if (rejection->review != 0)
        json_put_integer(out, "review", rejection->review);
    rejection_write_reason(out, "error", rejection);
}

/* Not its drive: the store keeps only the latest that it said, and an event must not change. */
static void put_slot(struct buffer *out, const struct slot_record *slot)
{
    struct reason_words reason = reason_words(slot->reason);

    json_put_text(out, "name", slot->name);
    json_put_optional(out, "pool", slot->pool);
    json_put_text(out, "state", health_name(slot->health));
    json_put_optional(out, "reason", reason.code);
    json_put_optional(out, "detail", slot->detail != NULL ? slot->detail : reason.meaning);
}

void event_write(struct buffer *out, const struct event_record *event, struct uuid id)
{
    json_open_object(out, NULL);
    json_put_text(out, "specversion", "1.0");
    json_put_text(out, "id", uuid_format(id).text);
    json_put_text(out, "source", "/kvit");
    json_put_text(out, "type", event_type(event->kind, event->state).text);
    json_put_text(out, "subject", event_subject(event, id).text);
    json_put_text(out, "time", calendar_format_utc(event->at_ms).text);
    json_put_text(out, "datacontenttype", "application/json");
    json_put_integer(out, "entityversion", event->version);
    json_put_integer(out, "schemaversion", SCHEMA_VERSION);
    if (event->receipt != NULL)
        json_put_optional(out, "correlationid", event->receipt->correlation_id);
    if (event->rejection != NULL)
        json_put_optional(out, "correlationid", event->rejection->correlation_id);

    json_open_object(out, "data");
    if (event->receipt != NULL)
        records_write_receipt(out, event->receipt);
    else if (event->rejection != NULL)
        put_rejection(out, event->rejection);
    else if (event->slot != NULL)
        put_slot(out, event->slot);
    else
        operations_write_review(out, event->review, event->at_ms);
    json_close_object(out);
    json_close_object(out);
}
