/* What this node's slots have done since it started, by device. All of it is on the loop's thread.
 */
#pragma once

#include "base/exposition.h"
#include "base/map.h"
#include "core/slot.h"

/* A zeroed one is empty and ready. */
struct meters {
    struct map by_device;
    struct buffer all; /* struct meter *, in the order of their making */
};

/* It lasts until meters_clear, so a slot that is reloaded goes on counting. */
struct meter *meters_find(struct meters *meters, const char *device);
void meters_clear(struct meters *meters);

/* Before the slot takes the event. Its present action began at `asked_ms`. */
void meter_note(struct meter *meter, const struct slot *slot, const struct slot_event *event,
                int64_t asked_ms);

void meters_expose(const struct meters *meters, struct exposition *out);
