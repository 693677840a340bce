/* How a slot is doing, as people see it. The numbers are stored. */
#pragma once

enum health {
    HEALTH_STARTING = 0,
    HEALTH_READY = 1,
    HEALTH_BUSY = 2,    /* ready, with an attempt open */
    HEALTH_OFFLINE = 3, /* it keeps trying by itself */
    HEALTH_BLOCKED = 4, /* it needs a person */
};

enum { HEALTH_COUNT = HEALTH_BLOCKED + 1 };

static inline const char *health_name(enum health health)
{
    static const char *const names[HEALTH_COUNT] = {"starting", "ready", "busy", "offline",
                                                    "blocked"};

    return names[health];
}
