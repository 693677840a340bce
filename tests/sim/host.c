#include "host.h"

#include "book.h"
#include "cli/file.h"
#include "cli/node.h"
#include "clock.h"
#include "database.h"
#include "disk.h"
#include "hazard.h"
#include "plan.h"
#include "tally.h"
#include "world.h"

enum { FUSE_MAX = 200 };

enum doom { DOOM_KILL, DOOM_POWER, DOOM_PAUSE };

static struct host {
    struct loop supervisor;
    struct timer *start_timer, *edit_timer;
    struct buffer config; /* the file */

    struct loop *loop;
    struct node *node; /* NULL unless it has started and not yet ended */
    bool has_ever_started;

    int64_t fuse; /* its doom comes at this many more points; 0 for never */
    enum doom doom;
    int64_t store_cut_until_ms, rack_cut_until_ms[PLAN_RACKS_MAX];
} hosts[PLAN_NODES_MAX];

static int index_of(const struct host *host)
{
    return (int)(host - hosts);
}

static struct host *any_host(void)
{
    return &hosts[plan_any_node()];
}

int host_of(const struct loop *loop)
{
    return loop->host == NULL ? -1 : index_of(loop->host);
}

struct loop *host_loop(int node)
{
    return hosts[node].loop;
}

struct loop *host_running(void)
{
    return clock_running()->host->loop;
}

bool host_is_up(int node)
{
    return hosts[node].node != NULL;
}

/* In a cluster it is as likely to outlast the lease as not. */
static int64_t absence_ms(int64_t brief_ms)
{
    if (!plan_is_cluster() || world_one_in(2))
        return brief_ms;
    return plan->lease_ms * world_between(4, 15) / 5;
}

/* Configurations */

bool file_read(const char *path, size_t most_bytes, struct buffer *out, struct error *error)
{
    const struct buffer *config = &clock_running()->host->config;

    (void)path, (void)most_bytes, (void)error;
    buffer_add(out, config->data, config->size);
    return true;
}

static void edit_config(struct host *host, bool is_varied)
{
    host->config.size = 0;
    plan_write_config(&host->config, index_of(host), is_varied);
    TRACE("host %d: the configuration is\n%s", index_of(host), buffer_text(&host->config));
}

static struct config *load_config(void)
{
    struct error error;
    struct config *config = config_load("/simulated/kvit.conf", &error);

    REQUIRE(config != NULL, PROMISE_API, "%s", error.text);
    return config;
}

/* A process that is frozen takes the signal when it thaws, and one that has died never does. */
static void send_signal(struct host *host, loop_callback *handler)
{
    if (host->node != NULL)
        timer_start(timer_new(host->loop, handler, host), 0);
}

static void reload(void *context)
{
    struct host *host = context;
    struct error error;
    bool is_applied = node_reload(host->node, load_config(), &error);

    TRACE("host %d: reload: %s", index_of(host), is_applied ? "applied" : error.text);
    tally("effect", is_applied ? "reload_applied" : "reload_refused");
}

static void edit_and_reload(void *host)
{
    edit_config(host, !hazard_is_calm() && !world_one_in(3));
    send_signal(host, reload);
}

void host_reload(void)
{
    struct host *first = any_host();

    edit_and_reload(first);
    for (struct host *host = hosts; host < hosts + plan->node_count; host++)
        if (host != first && world_one_in(2))
            timer_start(host->edit_timer, plan_trouble_ms());
}

/* Starts and deaths */

static void bury(struct host *host)
{
    host->node = NULL;
    host->loop->is_dead = true;
    if (!plan_is_cluster())
        disk_lose_process();
    else if (!host->has_ever_started)
        plan_note_absence(index_of(host));
    timer_start(host->start_timer, absence_ms(plan_trouble_ms() / 8));
}

static void on_stopped(void *context)
{
    struct host *host = context;

    node_free(host->node);
    TRACE("host %d: kvit has stopped", index_of(host));
    tally("effect", "stopped");
    bury(host);
}

static void start(void *context)
{
    struct host *host = context;
    int64_t wall_offset_ms = host->loop == NULL ? 0 : host->loop->wall_offset_ms;
    struct error error;

    TRACE("host %d: kvit starts", index_of(host));
    host->loop = loop_new();
    *host->loop = (struct loop){.host = host,
                                .wall_offset_ms = wall_offset_ms,
                                .steady_offset_ms = plan->nodes[index_of(host)].uptime_ms,
                                .on_stop = timer_new(host->loop, on_stopped, host)};
    host->node = node_new(host->loop, load_config(), &error);
    host->has_ever_started |= host->node != NULL;
    if (host->node != NULL)
        return;

    /* The store has failed, or the file leaves out a slot that is still needed. */
    REQUIRE(!hazard_is_calm(), PROMISE_PROGRESS, "kvit does not start: %s", error.text);
    TRACE("host %d: kvit does not start: %s", index_of(host), error.text);
    tally("effect", "start_refused");
    edit_config(host, false);
    bury(host);
}

static void light_fuse(struct host *host, enum doom doom)
{
    host->fuse = world_span(FUSE_MAX);
    host->doom = doom;
}

void host_kill(void)
{
    light_fuse(any_host(), DOOM_KILL);
}

void host_kill_next(const struct loop *loop)
{
    loop->host->fuse = 1;
    loop->host->doom = DOOM_KILL;
}

/* A cluster's store is on another machine. */
void host_cut_power(void)
{
    light_fuse(any_host(), plan_is_cluster() ? DOOM_KILL : DOOM_POWER);
}

void host_pause(void)
{
    light_fuse(any_host(), DOOM_PAUSE);
}

void host_note_failed_flush(void)
{
    if (!world_one_in(8))
        return;
    hosts->fuse = 1;
    hosts->doom = world_one_in(2) ? DOOM_POWER : DOOM_KILL;
}

static void freeze(const struct host *host)
{
    int64_t for_ms = absence_ms(plan_trouble_ms());

    TRACE("host %d: kvit is frozen for %lld ms", index_of(host), (long long)for_ms);
    if (plan_is_cluster())
        tally("cluster", for_ms < plan->lease_ms ? "paused_in_lease" : "paused_past_lease");
    host->loop->frozen_until_ms = clock_now_ms() + for_ms;
}

void host_freeze(void)
{
    freeze(any_host());
}

void host_may_die(const struct loop *loop, const char *effect)
{
    struct host *host = loop->host;

    if (host == NULL || host->fuse == 0 || --host->fuse > 0)
        return;
    if (host->doom == DOOM_PAUSE) {
        freeze(host);
        return;
    }
    TRACE("host %d: %s", index_of(host),
          host->doom == DOOM_POWER ? "the power is lost" : "kvit is killed");
    if (effect != NULL)
        tally("effect", effect);
    bury(host);
    if (host->doom == DOOM_POWER)
        disk_lose_power();
    else if (world_one_in(4))
        host_cut_power(); /* while what the killed process left is still in the cache */
    clock_abandon_step();
}

static void terminate(void *host)
{
    node_stop(((struct host *)host)->node);
}

void host_terminate(void)
{
    send_signal(any_host(), terminate);
}

void host_set_clock(void)
{
    struct loop *loop = any_host()->loop;

    book.has_clock_jumped = true;
    loop->wall_offset_ms = world_span(48 * HOUR_MS) * world_between(-1, 1);
    tally_add("cluster", "clocks_differ", loop->wall_offset_ms != hosts->loop->wall_offset_ms);
}

/* Partitions */

void host_cut_from_store(void)
{
    int64_t until_ms = clock_now_ms() + absence_ms(plan_trouble_ms());
    const struct host *victim = world_one_in(5) ? NULL : any_host();

    for (struct host *host = hosts; host < hosts + plan->node_count; host++)
        if (victim == NULL || host == victim)
            host->store_cut_until_ms = until_ms;
}

void host_cut_from_rack(void)
{
    struct host *host = any_host();
    int64_t rack = world_below(plan->rack_count);

    host->rack_cut_until_ms[rack] = clock_now_ms() + absence_ms(plan_trouble_ms());
}

bool host_reaches_store(const struct loop *loop)
{
    return hazard_is_calm() || clock_now_ms() >= loop->host->store_cut_until_ms;
}

bool host_reaches_slot(const struct loop *loop, int slot)
{
    return hazard_is_calm() ||
           clock_now_ms() >= loop->host->rack_cut_until_ms[plan->slots[slot].rack];
}

/* All the hosts */

void host_calm(void)
{
    for (struct host *host = hosts; host < hosts + plan->node_count; host++) {
        host->fuse = 0;
        host->loop->wall_offset_ms = 0;
        edit_and_reload(host);
    }
}

void host_shut_down(void)
{
    for (struct host *host = hosts; host < hosts + plan->node_count; host++) {
        bury(host);
        timer_stop(host->start_timer);
        timer_stop(host->edit_timer);
    }
    database_stop();
}

void host_start(void)
{
    for (struct host *host = hosts; host < hosts + plan->node_count; host++) {
        edit_config(host, false);
        timer_start(host->start_timer, 0);
    }
}

void host_reboot(void)
{
    host_shut_down();
    disk_lose_power();
    host_start();
    clock_run(NULL, clock_now_ms());
}

void host_begin(void)
{
    for (struct host *host = hosts; host < hosts + plan->node_count; host++) {
        host->supervisor.host = host;
        host->start_timer = timer_new(&host->supervisor, start, host);
        host->edit_timer = timer_new(&host->supervisor, edit_and_reload, host);
    }
    host_start();
}
