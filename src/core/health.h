/* How a slot is doing, and what operators have asked of it. The numbers are stored. */
#pragma once

enum mode {
    MODE_WORKING = 0,
    MODE_PAUSED = 1,   /* it claims nothing, and is still audited */
    MODE_RETIRING = 2, /* it closes its shift, waits for the OFD, and then lets go of its drive */
    MODE_VACANT = 3,   /* it has no drive, and takes none until told to */
};

enum health {
    HEALTH_STARTING = 0,
    HEALTH_READY = 1,
    HEALTH_BUSY = 2,       /* ready, with an attempt open */
    HEALTH_OFFLINE = 3,    /* it keeps trying by itself */
    HEALTH_BLOCKED = 4,    /* it needs a person */
    HEALTH_SPENT = 5,      /* it needs a new drive */
    HEALTH_RECOVERING = 6, /* it reads what the store has forgotten */

    /* A slot in one of these modes, with no attempt open. */
    HEALTH_PAUSED = 7,
    HEALTH_RETIRING = 8,
    HEALTH_VACANT = 9,
};

enum { HEALTH_COUNT = HEALTH_VACANT + 1 };

static inline const char *health_name(enum health health)
{
    static const char *const names[HEALTH_COUNT] = {"starting", "ready", "busy",       "offline",
                                                    "blocked",  "spent", "recovering", "paused",
                                                    "retiring", "vacant"};

    return names[health];
}

/* What a sound slot in that mode shows. */
static inline enum health health_in_mode(enum mode mode)
{
    return mode == MODE_WORKING ? HEALTH_READY : (enum health)(HEALTH_PAUSED + mode - MODE_PAUSED);
}
