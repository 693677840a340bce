/* The slots that a node works: plain data, owned by the configuration. */
#pragma once

#include "base/arena.h"
#include "core/policy.h"
#include "drivers/driver.h"

struct slot_settings {
    const char *name; /* "rack1/7", or "till7" */
    const char *pool, *inn;
    const char *cashier; /* may be NULL */
    const struct device_settings *device;
    const char *unit; /* "7", or NULL for a device named alone */

    /* Where commands go, without secrets: "atol http://127.0.0.1:16732 7". No two are equal. */
    const char *endpoint;
};

struct fleet {
    const struct slot_settings *slots;
    size_t slot_count;
    struct policy policy;
};

/* The copy has its own device and texts, in `arena`. */
struct slot_settings fleet_copy_slot(struct arena *arena, const struct slot_settings *settings);

/* Whether a reload has left the slot, and its device, as they were. */
bool fleet_slots_equal(const struct slot_settings *a, const struct slot_settings *b);
