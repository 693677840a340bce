#include "storm.h"

#include <stdlib.h>

#include "backups.h"
#include "base/memory.h"
#include "clock.h"
#include "hazard.h"
#include "host.h"
#include "racks.h"
#include "technician.h"
#include "world.h"

enum { TICKS_MIN = 100, ORDERS_PER_TICK = 15 };

/* A register's setting that is wrong for a while. */
static const struct outage {
    enum hazard hazard;
    const char *onset, *cure;
    bool wears;
} outages[] = {
    {HAZARD_OFFLINE, "{\"offline\":true}", "{\"offline\":false}"},
    {HAZARD_DISCONNECTED, "{\"disconnected\":true}", "{\"disconnected\":false}"},
    {HAZARD_BROKEN, "{\"broken\":true}", "{\"broken\":false}"},
    {HAZARD_EXPIRED, "{\"days_left\":0}", "{\"days_left\":400}", true},
    {HAZARD_FULL, "{\"capacity\":1}", "{\"capacity\":250000}", true},
    {HAZARD_OFD_SILENT, "{\"ofd_silent_days\":30}", "{\"ofd_silent_days\":0}", true},
    {HAZARD_OFD_SLOW, "{\"ofd_confirm_ms\":2000}", "{\"ofd_confirm_ms\":0}"},
    {HAZARD_SLOW, "{\"delay_ms\":3000}", "{\"delay_ms\":20}"},
    {HAZARD_NO_PAPER, "{\"error_code\":44}", "{\"error_code\":0}"},
};

struct repair {
    int slot;
    const struct outage *outage;
    struct timer *timer;
};

static struct {
    struct loop loop;
    struct timer *timer;
} storm;

static int any_slot(void)
{
    return (int)world_below(plan->slot_count);
}

static int any_rack(void)
{
    return (int)world_below(plan->rack_count);
}

static void mend(void *context)
{
    struct repair *repair = context;

    racks_control(repair->slot, "set", repair->outage->cure);
    timer_free(repair->timer);
    free(repair);
}

static void begin_outage(const struct outage *outage)
{
    struct repair *repair = memory_new(1, sizeof *repair);

    *repair = (struct repair){any_slot(), outage, timer_new(&storm.loop, mend, repair)};
    book.slots[repair->slot].was_worn |= outage->wears;
    racks_control(repair->slot, "set", outage->onset);
    timer_start(repair->timer, plan_trouble_ms());
}

static void trouble_host(void)
{
    static const struct {
        enum hazard hazard;
        void (*happen)(void);
    } troubles[] = {
        {HAZARD_KILL, host_kill},
        {HAZARD_POWER_LOSS, host_cut_power},
        {HAZARD_SIGTERM, host_terminate},
        {HAZARD_RELOAD, host_reload},
        {HAZARD_FREEZE, host_freeze},
        {HAZARD_PAUSE, host_pause},
        {HAZARD_STORE_CUT, host_cut_from_store},
        {HAZARD_RACK_CUT, host_cut_from_rack},
        {HAZARD_CLOCK_JUMP, host_set_clock},
        {HAZARD_RESTORE, backups_take_or_restore},
        {HAZARD_ORDER, technician_give_any_order},
        {HAZARD_WRITE_OFF, technician_write_off_any},
    };

    for (size_t i = 0; i < COUNT_OF(troubles); i++)
        if (hazard_strikes(troubles[i].hazard))
            troubles[i].happen();
}

static void trouble_racks(void)
{
    static const struct {
        enum hazard hazard;
        const char *mode;
    } darknesses[] = {{HAZARD_DARK_SILENT, "silent"},
                      {HAZARD_DARK_CLOSING, "closing"},
                      {HAZARD_DARK_REFUSING, "refusing"}};

    for (size_t i = 0; i < COUNT_OF(darknesses); i++) {
        if (hazard_strikes(darknesses[i].hazard)) {
            int rack = any_rack();

            racks_darken(rack, darknesses[i].mode, plan_trouble_ms());
        }
    }
    for (size_t i = 0; i < COUNT_OF(outages); i++)
        if (hazard_strikes(outages[i].hazard))
            begin_outage(&outages[i]);
    if (hazard_strikes(HAZARD_RACK_CLOCK_JUMP))
        racks_set_clock(any_rack());
}

static void trouble_drives(void)
{
    static const struct {
        enum hazard hazard;
        const char *action, *body;
    } mishaps[] = {
        {HAZARD_FOREIGN, "foreign", "{\"total\":10000}"},
        {HAZARD_EXPIRE_SHIFT, "expire_shift", ""},
        {HAZARD_SHORTEN, "shorten", ""},
        {HAZARD_SWAP, "swap", ""},
        {HAZARD_WIND_BACK, "wind_back", "{\"documents\":1}"},
    };

    for (size_t i = 0; i < COUNT_OF(mishaps); i++)
        if (hazard_strikes(mishaps[i].hazard))
            racks_control(any_slot(), mishaps[i].action, mishaps[i].body);
    if (hazard_strikes(HAZARD_DRIVE_LOST))
        technician_lose(any_slot());
    if (hazard_strikes(HAZARD_ARM))
        racks_arm(any_slot());
}

/* A document that could pass for the receipt, which may itself never be formed. */
static void trouble_attempt(int slot)
{
    struct order *victim = book.slots[slot].attempt;
    char body[32];

    if (victim == NULL)
        return;
    if (hazard_strikes(HAZARD_TWIN)) {
        TEXT_FORMAT(body, "{\"total\":%lld}", (long long)victim->kopecks);
        racks_control(slot, "foreign", body);
    } else if (victim->id[0] != '\0' && hazard_strikes(HAZARD_FORGERY)) {
        racks_forge(slot, victim);
    } else {
        return;
    }
    if (world_one_in(2))
        racks_control(slot, "arm", "{\"error_without_document\":1}");
}

static void tick(void *context)
{
    (void)context;
    timer_start(storm.timer,
                world_between(1, 2 * plan->storm_ms /
                                     greater(TICKS_MIN, plan->order_count / ORDERS_PER_TICK)));
    trouble_host();
    trouble_racks();
    trouble_drives();
    trouble_attempt(any_slot());
}

void storm_run(void)
{
    storm.timer = timer_new(&storm.loop, tick, NULL);
    timer_start(storm.timer, 0);
    clock_run(NULL, plan->storm_ms);

    TRACE("the faults stop");
    timer_stop(storm.timer);
    hazard_calm();
    racks_calm();
    host_calm();
}
