#include "gateway/gateway.h"

#include <stdlib.h>

#include "base/map.h"
#include "base/memory.h"
#include "gateway/runner.h"
#include "gateway/sweeper.h"
#include "gateway/watchman.h"

struct gateway {
    struct site site;
    struct sweeper *sweeper;
    struct watchman *watchman;
    LIST_HEAD(, runner) runners;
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

static void start(struct gateway *gateway, struct runner *runner)
{
    runner->generation = gateway->generation;
    LIST_INSERT_HEAD(&gateway->runners, runner, in_gateway);
    map_put(&gateway->by_name, runner->settings.name, runner);
    runner_start(runner, crew_of(gateway, runner->settings.pool));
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

static void on_runner_stopped(struct site *site, struct runner *runner)
{
    struct gateway *gateway = CONTAINER_OF(site, struct gateway, site);
    struct runner *successor = dismiss(gateway, runner);

    if (successor != NULL)
        start(gateway, successor);
    if (gateway->on_stop != NULL && LIST_EMPTY(&gateway->runners))
        timer_start(gateway->stop_timer, 0);
}

static void retire(struct gateway *gateway, struct runner *runner, struct runner *successor)
{
    enum slot_leave leave = gateway->on_stop != NULL ? LEAVE_WHEN_HELPLESS : LEAVE_WHEN_SETTLED;

    /* What has changed may be the very password that the open attempt needs. */
    if (successor != NULL && text_equal(successor->settings.endpoint, runner->settings.endpoint))
        leave = LEAVE_TO_SUCCESSOR;
    runner_free(runner->successor);
    runner->successor = successor;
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
        start(gateway, candidate);
        return;
    }
    present->generation = gateway->generation;
    if (present->slot.leave == LEAVE_NEVER && runner_has_settings(present, &candidate->settings))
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
    enrolment.is_start = gateway->generation == 0;

    bool is_enrolled =
        store_enrol(gateway->site.store, &enrolment, loop_wall_ms(gateway->site.loop), error);
    free(slots);
    return is_enrolled;
}

bool gateway_configure(struct gateway *gateway, const struct fleet *fleet,
                       const struct enrolled_pool *pools, size_t pool_count, struct error *error)
{
    struct runner **candidates = memory_new(fleet->slot_count, sizeof(struct runner *));
    bool is_sound = gateway->on_stop == NULL || FAIL(error, "the server is stopping");

    /* Whatever can fail comes before anything changes. */
    for (size_t i = 0; is_sound && i < fleet->slot_count; i++) {
        candidates[i] = runner_new(&gateway->site, &fleet->slots[i], error);
        is_sound = candidates[i] != NULL;
    }
    is_sound =
        is_sound &&
        enrol(gateway, fleet, (struct enrolment){.pools = pools, .pool_count = pool_count}, error);
    if (is_sound) {
        gateway->generation++;
        gateway->site.policy = fleet->policy;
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
        break;
    }
    if (runner != NULL)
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
        patience_ms = greater(patience_ms, runner->device.timeout_ms);
    gateway->on_stop = callback;
    gateway->stop_context = context;
    timer_start(gateway->stop_timer, patience_ms);
    gateway->generation++;
    retire_unnamed(gateway);
}

void gateway_halt(struct gateway *gateway)
{
    gateway->site.is_halted = true;
    sweeper_halt(gateway->sweeper);
    watchman_halt(gateway->watchman);
}

struct gateway *gateway_new(struct loop *loop, struct store *store)
{
    struct gateway *gateway = memory_new(1, sizeof *gateway);

    gateway->site = (struct site){.loop = loop, .store = store, .on_stopped = on_runner_stopped};
    gateway->sweeper = sweeper_new(loop, store);
    gateway->watchman = watchman_new(loop, store, &gateway->site.policy);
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
    watchman_free(gateway->watchman);
    sweeper_free(gateway->sweeper);
    map_clear(&gateway->crews, NULL);
    arena_clear(&gateway->arena);
    free(gateway);
}
