#include "hazard.h"

#include "plan.h"
#include "tally.h"
#include "world.h"

enum { GENTLEST = 16 }; /* a seed may make a hazard up to this many times rarer */

static const struct {
    const char *name;
    int64_t seeds;     /* one in this many has it */
    int64_t occasions; /* it strikes on one in this many, at worst */
    enum { ANYWHERE, ALONE, IN_CLUSTER } place;
} hazards[HAZARD_COUNT] = {
    [HAZARD_CALL_REFUSED] = {"call_refused", 3, 20},
    [HAZARD_REQUEST_DROPPED] = {"request_dropped", 3, 40},
    [HAZARD_REQUEST_DELAYED] = {"request_delayed", 2, 40},
    [HAZARD_REPLY_DROPPED] = {"reply_dropped", 3, 40},
    [HAZARD_REPLY_DELAYED] = {"reply_delayed", 3, 40},
    [HAZARD_WRITE_FAILED] = {"write_failed", 4, 400, ALONE},
    [HAZARD_SYNC_FAILED] = {"sync_failed", 4, 40, ALONE},
    [HAZARD_DISK_TIGHT] = {"disk_tight", 2, 20, ALONE},
    [HAZARD_COMMIT_SLOW] = {"commit_slow", 3, 50},
    [HAZARD_COMMIT_UNCONFIRMED] = {"commit_unconfirmed", 4, 30},
    [HAZARD_NEWS_LATE] = {"news_late", 2, 30, IN_CLUSTER},
    [HAZARD_NEWS_TWICE] = {"news_twice", 2, 20, IN_CLUSTER},
    [HAZARD_NEWS_LOST] = {"news_lost", 2, 30, IN_CLUSTER},
    [HAZARD_KILL] = {"kill", 2, 8},
    [HAZARD_POWER_LOSS] = {"power_loss", 2, 8},
    [HAZARD_SIGTERM] = {"sigterm", 3, 15},
    [HAZARD_RELOAD] = {"reload", 3, 4},
    [HAZARD_FREEZE] = {"freeze", 4, 10},
    [HAZARD_PAUSE] = {"pause", 2, 4, IN_CLUSTER},
    [HAZARD_STORE_CUT] = {"store_cut", 2, 8, IN_CLUSTER},
    [HAZARD_RACK_CUT] = {"rack_cut", 2, 5, IN_CLUSTER},
    [HAZARD_CLOCK_JUMP] = {"clock_jump", 3, 8},
    [HAZARD_RACK_CLOCK_JUMP] = {"rack_clock_jump", 4, 10},
    [HAZARD_DARK_SILENT] = {"dark_silent", 4, 15},
    [HAZARD_DARK_CLOSING] = {"dark_closing", 4, 15},
    [HAZARD_DARK_REFUSING] = {"dark_refusing", 4, 15},
    [HAZARD_OFFLINE] = {"offline", 3, 6},
    [HAZARD_DISCONNECTED] = {"disconnected", 3, 6},
    [HAZARD_BROKEN] = {"drive_broken", 5, 10},
    [HAZARD_EXPIRED] = {"drive_expired", 5, 10},
    [HAZARD_FULL] = {"drive_full", 5, 10},
    [HAZARD_OFD_SILENT] = {"ofd_silent", 5, 10},
    [HAZARD_SLOW] = {"register_slow", 4, 10},
    [HAZARD_NO_PAPER] = {"no_paper", 5, 10},
    [HAZARD_ARM] = {"arm", 3, 4},
    [HAZARD_FOREIGN] = {"foreign", 4, 8},
    [HAZARD_TWIN] = {"twin", 6, 6},
    [HAZARD_FORGERY] = {"forgery", 6, 8},
    [HAZARD_EXPIRE_SHIFT] = {"expire_shift", 3, 6},
    [HAZARD_SHORTEN] = {"shorten", 6, 6},
    [HAZARD_SWAP] = {"swap", 6, 25},
    [HAZARD_WIND_BACK] = {"wind_back", 8, 25},
    [HAZARD_OFD_SLOW] = {"ofd_slow", 3, 5},
    [HAZARD_RECEIPT_STRANDED] = {"receipt_stranded", 2, 10},
    [HAZARD_CLOSE_ORPHANED] = {"close_orphaned", 3, 10},
    [HAZARD_DRIVE_LOST] = {"drive_lost", 5, 12},
    [HAZARD_ORDER] = {"order", 3, 2},
    [HAZARD_WRITE_OFF] = {"write_off", 5, 2},
    [HAZARD_RESTORE] = {"restore", 3, 4},
};

static struct {
    int64_t occasions[HAZARD_COUNT]; /* 0 if this seed is without it */
    bool is_calm;
} odds;

const char *hazard_name(enum hazard hazard)
{
    return hazards[hazard].name;
}

void hazard_draw_odds(void)
{
    for (enum hazard hazard = 0; hazard < HAZARD_COUNT; hazard++) {
        if (hazards[hazard].place == (plan_is_cluster() ? ALONE : IN_CLUSTER) ||
            !world_one_in(hazards[hazard].seeds))
            continue;
        odds.occasions[hazard] = hazards[hazard].occasions * world_span(GENTLEST);
        TRACE("plan: %s, one in %lld", hazards[hazard].name, (long long)odds.occasions[hazard]);
    }
}

bool hazard_strikes(enum hazard hazard)
{
    if (odds.is_calm || odds.occasions[hazard] == 0 || !world_one_in(odds.occasions[hazard]))
        return false;
    TRACE("hazard: %s", hazards[hazard].name);
    tally("hazard", hazards[hazard].name);
    return true;
}

bool hazard_looms(enum hazard hazard)
{
    return !odds.is_calm && odds.occasions[hazard] != 0;
}

void hazard_calm(void)
{
    odds.is_calm = true;
}

bool hazard_is_calm(void)
{
    return odds.is_calm;
}
