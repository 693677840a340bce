#include "gateway/meters.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "core/device_label.h"

enum ending { ENDING_FORMED, ENDING_NOT_SENT, ENDING_NOT_FORMED, ENDING_REFUSED, ENDING_COUNT };

struct meter {
    int64_t endings[ENDING_COUNT];
    int64_t doubts;
    struct histogram latency;
    char device[];
};

struct meter *meters_find(struct meters *meters, const char *device)
{
    if (map_get(&meters->by_device, device) == NULL &&
        BUFFER_COUNT(&meters->all, struct meter *) >= NAMED_DEVICES_MAX)
        device = OTHER_DEVICES;

    struct meter *meter = map_get(&meters->by_device, device);
    if (meter == NULL) {
        meter = memory_new(1, sizeof *meter + strlen(device) + 1);
        text_copy(meter->device, strlen(device) + 1, device);
        map_put(&meters->by_device, meter->device, meter);
        buffer_add(&meters->all, &meter, sizeof(struct meter *));
    }
    return meter;
}

void meters_clear(struct meters *meters)
{
    map_clear(&meters->by_device, free);
    buffer_clear(&meters->all);
}

static void note_verdict(struct meter *meter, enum life_input verdict)
{
    meter->endings[ENDING_FORMED] += verdict == LIFE_FORMED;
    meter->endings[ENDING_NOT_SENT] += verdict == LIFE_NOT_SENT;
    meter->endings[ENDING_NOT_FORMED] +=
        verdict == LIFE_NOT_FORMED || verdict == LIFE_TURNED_AWAY || verdict == LIFE_RECALLED;
    meter->endings[ENDING_REFUSED] += verdict == LIFE_REFUSED || verdict == LIFE_REFUSED_ALONE;
}

void meter_note(struct meter *meter, const struct slot *slot, const struct slot_event *event,
                int64_t asked_ms)
{
    if (slot->action == SLOT_RECORD && event->kind == SLOT_STORED)
        note_verdict(meter, slot->entry.verdict);
    if (slot->action == SLOT_FORM && event->kind == SLOT_REPLIED &&
        event->reply->outcome != OUTCOME_NOT_SENT) {
        histogram_add(&meter->latency, 1000 * (event->now_ms - asked_ms));
        meter->doubts += event->reply->outcome == OUTCOME_UNKNOWN;
    }
}

void meters_expose(const struct meters *meters, struct exposition *out)
{
    static const char *const endings[ENDING_COUNT] = {"formed", "not_sent", "not_formed",
                                                      "refused"};
    struct meter *const *all = BUFFER_ITEMS(&meters->all, struct meter *);
    size_t count = BUFFER_COUNT(&meters->all, struct meter *);

    exposition_counter(out, "kvit_attempts_total", "Node: attempts, by how they ended.");
    for (size_t i = 0; i < count; i++)
        for (size_t ending = 0; ending < ENDING_COUNT; ending++)
            exposition_put(out, all[i]->endings[ending],
                           LABELS("device", all[i]->device, "outcome", endings[ending]));

    exposition_counter(out, "kvit_doubts_total",
                       "Node: attempts that met silence or an error, and took an audit to settle.");
    for (size_t i = 0; i < count; i++)
        exposition_put(out, all[i]->doubts, LABELS("device", all[i]->device));

    exposition_histogram(out, "kvit_device_latency_seconds",
                         "Node: from sending a receipt to the reply or the timeout.");
    for (size_t i = 0; i < count; i++)
        exposition_put_histogram(out, &all[i]->latency, LABELS("device", all[i]->device));
}
