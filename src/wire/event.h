/* An event as CloudEvents 1.0 in structured JSON. Every way out sends what is written here. */
#pragma once

#include "base/buffer.h"
#include "core/event.h"

#define EVENT_MEDIA_TYPE "application/cloudevents+json"
#define EVENT_BATCH_MEDIA_TYPE "application/cloudevents-batch+json"

/* Whose versions an event counts: a receipt's id, a slot's name, review:ID or command:EVENT-ID. */
struct subject_text {
    char text[136];
};

struct subject_text event_subject(const struct event_record *event, struct uuid id);

/* One whole object. */
void event_write(struct buffer *out, const struct event_record *event, struct uuid id);
