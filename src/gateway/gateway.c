#include "gateway/gateway.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/map.h"
#include "base/memory.h"
#include "gateway/lease.h"
#include "gateway/pruner.h"
#include "gateway/runner.h"
#include "gateway/sweeper.h"
#include "gateway/watchman.h"

struct gateway {
    struct site site;
    struct lease *lease;
    struct sweeper *sweeper;
    struct watchman *watchman;
    struct pruner *pruner;
    LIST_HEAD(, runner) runners; /* one for each slot, started only while this node holds it */
    struct map by_name;
    struct map crews; /* by pool, in `arena` */
    struct arena arena;
    uint64_t generation; /* of the configuration */

    struct timer *stop_timer;
    loop_callback *on_stop;
    void *stop_context;
};

static struct crew *crew_of(struct gateway *gateway, const char *pool)
{
    struct crew *crew = map_get(&gateway->crews, pool);

    if (crew == NULL) {
        crew = arena_new(&gateway->arena, 1, sizeof *crew);
        TAILQ_INIT(&crew->idle);
        map_put(&gateway->crews, arena_copy_text(&gateway->arena, pool), crew);
    }
    return crew;
}

static void seat(struct gateway *gateway, struct runner *runner)
{
    runner->generation = gateway->generation;
    LIST_INSERT_HEAD(&gateway->runners, runner, in_gateway);
    map_put(&gateway->by_name, runner->settings.name, runner);
}

/* Returns its successor, which the caller now owns. */
static struct runner *dismiss(struct gateway *gateway, struct runner *runner)
{
    struct runner *successor = runner->successor;

    LIST_REMOVE(runner, in_gateway);
    map_remove(&gateway->by_name, runner->settings.name);
    runner_free(runner);
    return successor;
}

/* Grants */

static void release(struct gateway *gateway, struct runner *runner)
{
    lease_release(gateway->lease, &(struct grant){.slot = runner->settings.name,
                                                  .epoch = runner->grant.epoch,
                                                  .is_unreachable = runner->gives_up});
    runner->grant.epoch = 0;
}

/* Starts, stops or gives back the slot, as its grant says. The runner may be freed. */
static void heed_grant(struct gateway *gateway, struct runner *runner)
{
    /* A slot that no node offers any more is on no roster, and its runner finishes in peace. */
    bool is_dropped = runner->grant.epoch == 0 && runner->generation != gateway->generation;

    if (runner->epoch == 0 && runner->grant.epoch != 0 && runner->grant.is_recalled)
        release(gateway, runner);
    else if (runner->epoch == 0 && runner->grant.epoch != 0)
        runner_start(runner, crew_of(gateway, runner->settings.pool), runner->grant.epoch);
    else if (runner->epoch != runner->grant.epoch && !is_dropped)
        runner_stop(runner, LEAVE_AT_ONCE);
    else if (runner->grant.is_recalled && runner->epoch != 0 && runner->slot.leave == LEAVE_NEVER)
        runner_stop(runner, LEAVE_TO_SUCCESSOR);
}

static void on_grants(void *context, const struct grant *grants, size_t count, bool is_anew)
{
    struct gateway *gateway = context;
    struct runner *runner, *next;

    for (runner = LIST_FIRST(&gateway->runners); runner != NULL; runner = next) {
        next = LIST_NEXT(runner, in_gateway);
        runner->grant.epoch = 0;
        if (is_anew && runner->epoch != 0)
            runner_stop(runner, LEAVE_AT_ONCE);
    }
    for (const struct grant *grant = grants; grant < grants + count; grant++) {
        runner = map_get(&gateway->by_name, grant->slot);
        if (runner == NULL) {
            lease_release(gateway->lease,
                          &(struct grant){grant->slot, grant->epoch, .is_unreachable = true});
            continue;
        }
        runner->grant = *grant;
        runner->grant.slot = NULL;
    }
    for (runner = LIST_FIRST(&gateway->runners); runner != NULL; runner = next) {
        next = LIST_NEXT(runner, in_gateway);
        heed_grant(gateway, runner);
    }
}

static void on_renewed(void *context, int64_t until_ms)
{
    struct gateway *gateway = context;
    bool had_lapsed = loop_now_ms(gateway->site.loop) >= gateway->site.lease_until_ms;

    gateway->site.lease_until_ms = until_ms;
    for (struct runner *runner = LIST_FIRST(&gateway->runners); had_lapsed && runner != NULL;
         runner = LIST_NEXT(runner, in_gateway))
        runner_go_on(runner);
}

/* A runner works once. While its slot is configured, a new one waits in its place. */
static struct runner *successor_of(struct gateway *gateway, struct runner *runner)
{
    struct error error;

    if (runner->successor == NULL && runner->generation == gateway->generation) {
        runner->successor = runner_new(&gateway->site, &runner->settings, &error);
        if (runner->successor == NULL)
            log_write(LEVEL_ERROR, ABOUT(.slot = runner->settings.name),
                      "slot %s is left until the next reload: %s", runner->settings.name,
                      error.text);
    }
    return runner->successor;
}

static void on_runner_stopped(struct site *site, struct runner *runner)
{
    struct gateway *gateway = CONTAINER_OF(site, struct gateway, site);
    struct runner *successor = successor_of(gateway, runner);

    if (runner->is_lost && runner->grant.epoch == runner->epoch) {
        runner->grant.epoch = 0;
        lease_refresh(gateway->lease, 0);
    }
    if (runner->grant.epoch != 0 && (successor == NULL || runner->gives_up))
        release(gateway, runner);
    if (successor != NULL)
        successor->grant = runner->grant;
    if (dismiss(gateway, runner) != NULL) {
        seat(gateway, successor);
        heed_grant(gateway, successor);
    }
    if (gateway->on_stop != NULL && LIST_EMPTY(&gateway->runners))
        timer_start(gateway->stop_timer, 0);
}

/* Configurations */

static void retire(struct gateway *gateway, struct runner *runner, struct runner *successor)
{
    enum slot_leave leave = gateway->on_stop != NULL ? LEAVE_WHEN_HELPLESS : LEAVE_WHEN_SETTLED;

    /* What has changed may be the very password that the open attempt needs. */
    if (successor != NULL && text_equal(successor->settings.endpoint, runner->settings.endpoint))
        leave = LEAVE_TO_SUCCESSOR;
    runner_free(runner->successor);
    runner->successor = successor;
    if (runner->epoch == 0)
        on_runner_stopped(&gateway->site, runner);
    else
        runner_stop(runner, leave);
}

/* Retires every runner that the configuration in force does not name. */
static void retire_unnamed(struct gateway *gateway)
{
    for (struct runner *runner = LIST_FIRST(&gateway->runners), *next; runner != NULL;
         runner = next) {
        next = LIST_NEXT(runner, in_gateway);
        if (runner->generation != gateway->generation)
            retire(gateway, runner, NULL);
    }
}

static void employ(struct gateway *gateway, struct runner *candidate)
{
    struct runner *present = map_get(&gateway->by_name, candidate->settings.name);

    if (present == NULL) {
        seat(gateway, candidate);
        return;
    }
    present->generation = gateway->generation;
    if (present->slot.leave == LEAVE_NEVER &&
        fleet_slots_equal(&present->settings, &candidate->settings))
        runner_free(candidate);
    else
        retire(gateway, present, candidate);
}

static bool enrol(struct gateway *gateway, const struct fleet *fleet, struct enrolment enrolment,
                  struct error *error)
{
    struct enrolled_slot *slots = memory_new(fleet->slot_count, sizeof *slots);

    for (size_t i = 0; i < fleet->slot_count; i++)
        slots[i] = (struct enrolled_slot){fleet->slots[i].name, fleet->slots[i].pool,
                                          fleet->slots[i].device->name, fleet->slots[i].endpoint};
    enrolment.slots = slots;
    enrolment.slot_count = fleet->slot_count;

    bool is_enrolled = lease_enrol(gateway->lease, &enrolment, error);
    free(slots);
    return is_enrolled;
}

static void adopt_policy(struct gateway *gateway, const struct policy *policy)
{
    for (struct runner *runner = LIST_FIRST(&gateway->runners);
         runner != NULL && policy->reconcile_ms != gateway->site.policy.reconcile_ms;
         runner = LIST_NEXT(runner, in_gateway))
        reconciler_rouse(runner->reconciler);
    gateway->site.policy = *policy;
}

bool gateway_configure(struct gateway *gateway, const struct fleet *fleet,
                       const struct enrolment *enrolment, struct error *error)
{
    struct runner **candidates = memory_new(fleet->slot_count, sizeof(struct runner *));
    bool is_sound = gateway->on_stop == NULL || FAIL(error, "the server is stopping");

    /* Whatever can fail comes before anything changes. */
    for (size_t i = 0; is_sound && i < fleet->slot_count; i++) {
        candidates[i] = runner_new(&gateway->site, &fleet->slots[i], error);
        is_sound = candidates[i] != NULL;
    }
    is_sound = is_sound && enrol(gateway, fleet, *enrolment, error);
    if (is_sound) {
        gateway->generation++;
        gateway->site.slot_count = fleet->slot_count;
        adopt_policy(gateway, &fleet->policy);
        pruner_rouse(gateway->pruner, enrolment->node);
        watchman_rouse(gateway->watchman);
    }
    for (size_t i = 0; i < fleet->slot_count; i++) {
        if (is_sound)
            employ(gateway, candidates[i]);
        else
            runner_free(candidates[i]);
    }
    retire_unnamed(gateway);
    free(candidates);
    return is_sound;
}

/* A busy slot claims again by itself, so each queued receipt need wake only one that is idle. */
static struct runner *find_idle(const struct gateway *gateway, const struct notice *notice)
{
    struct crew *crew = map_get(&gateway->crews, notice->pool);
    struct runner *runner = crew == NULL ? NULL : TAILQ_FIRST(&crew->idle);

    while (runner != NULL && ((runner->slot.status.format & notice->formats) == 0 ||
                              runner->slot.ledger.drive == notice->shunned_drive))
        runner = TAILQ_NEXT(runner, in_idle);
    return runner;
}

void gateway_notice(struct gateway *gateway, const struct notice *notice)
{
    struct runner *runner = NULL;

    switch (notice->kind) {
    case NOTICE_QUEUED:
        runner = find_idle(gateway, notice);
        break;
    case NOTICE_PINNED:
    case NOTICE_SLOT:
        runner = notice->slot == NULL ? NULL : map_get(&gateway->by_name, notice->slot);
        break;
    case NOTICE_ROSTER:
        lease_refresh(gateway->lease, notice->stamp);
        break;
    case NOTICE_WATCH:
        watchman_rouse(gateway->watchman);
        break;
    case NOTICE_DUE:
        sweeper_expect(gateway->sweeper, notice->due_ms);
        break;
    case NOTICE_FINAL:
    case NOTICE_EVENTS:
    case NOTICE_SUBSCRIPTION:
    case NOTICE_RETRY:
    case NOTICE_SIGN_OUT:
        break;
    }
    if (runner != NULL && runner->epoch != 0)
        runner_tell(runner, notice->kind == NOTICE_SLOT ? SLOT_NEWS : SLOT_WAKE);
}

static void on_stop_timer(void *context)
{
    struct gateway *gateway = context;

    gateway_halt(gateway);
    gateway->on_stop(gateway->stop_context);
}

void gateway_stop(struct gateway *gateway, loop_callback *callback, void *context)
{
    int64_t patience_ms = 0;

    for (struct runner *runner = LIST_FIRST(&gateway->runners); runner != NULL;
         runner = LIST_NEXT(runner, in_gateway))
        patience_ms = greater(patience_ms, runner->settings.device->timeout_ms);
    gateway->on_stop = callback;
    gateway->stop_context = context;
    timer_start(gateway->stop_timer, patience_ms);
    lease_leave(gateway->lease);
    gateway->generation++;
    retire_unnamed(gateway);
}

void gateway_halt(struct gateway *gateway)
{
    gateway->site.is_halted = true;
    gateway->site.lease_until_ms = 0;
    lease_end(gateway->lease);
    sweeper_halt(gateway->sweeper);
    watchman_halt(gateway->watchman);
    pruner_halt(gateway->pruner);
}

void gateway_expose(const struct gateway *gateway, struct exposition *out)
{
    meters_expose(&gateway->site.meters, out);
}

struct gateway *gateway_new(struct loop *loop, struct store *store, int64_t lease_ms)
{
    struct gateway *gateway = memory_new(1, sizeof *gateway);

    gateway->site = (struct site){
        .loop = loop, .store = store, .lease_ms = lease_ms, .on_stopped = on_runner_stopped};
    gateway->lease =
        lease_new(loop, store, lease_ms, (struct lease_hooks){on_grants, on_renewed, gateway});
    gateway->sweeper = sweeper_new(loop, store);
    gateway->watchman = watchman_new(loop, store, &gateway->site.policy);
    gateway->pruner = pruner_new(loop, store, &gateway->site.policy);
    gateway->stop_timer = timer_new(loop, on_stop_timer, gateway);
    return gateway;
}

void gateway_free(struct gateway *gateway)
{
    if (gateway == NULL)
        return;
    while (!LIST_EMPTY(&gateway->runners))
        runner_free(dismiss(gateway, LIST_FIRST(&gateway->runners)));
    timer_free(gateway->stop_timer);
    pruner_free(gateway->pruner);
    watchman_free(gateway->watchman);
    lease_free(gateway->lease);
    sweeper_free(gateway->sweeper);
    meters_clear(&gateway->site.meters);
    map_clear(&gateway->crews, NULL);
    arena_clear(&gateway->arena);
    free(gateway);
}
