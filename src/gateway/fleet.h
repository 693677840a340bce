/* The slots that a node works: plain data, owned by the configuration. */
#pragma once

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
