#include "host.h"

#include "book.h"
#include "cli/file.h"
#include "cli/node.h"
#include "clock.h"
#include "disk.h"
#include "hazard.h"
#include "plan.h"
#include "tally.h"
#include "world.h"

enum { FUSE_MAX = 200 };

static struct {
    struct loop supervisor;
    struct timer *start_timer, *reload_timer;
    struct buffer config; /* the file */

    struct loop *loop;
    struct node *node; /* NULL unless it has started and not yet ended */

    int64_t fuse; /* it dies at this many more points; 0 for never */
    bool cuts_power;
} host;

bool file_read(const char *path, size_t most_bytes, struct buffer *out, struct error *error)
{
    (void)path, (void)most_bytes, (void)error;
    buffer_add(out, host.config.data, host.config.size);
    return true;
}

static void edit_config(bool is_varied)
{
    host.config.size = 0;
    plan_write_config(&host.config, is_varied);
    TRACE("host: the configuration is\n%s", buffer_text(&host.config));
}

static struct config *load_config(void)
{
    struct error error;
    struct config *config = config_load("/simulated/kvit.conf", &error);

    REQUIRE(config != NULL, PROMISE_API, "%s", error.text);
    return config;
}

static void bury(void)
{
    host.node = NULL;
    host.loop->is_dead = true;
    disk_lose_process();
    timer_start(host.start_timer, plan_trouble_ms() / 8);
}

static void on_stopped(void *context)
{
    (void)context;
    node_free(host.node);
    TRACE("host: kvit has stopped");
    tally("effect", "stopped");
    bury();
}

static void start(void *context)
{
    int64_t wall_offset_ms = host.loop == NULL ? 0 : host.loop->wall_offset_ms;
    struct error error;

    (void)context;
    TRACE("host: kvit starts");
    host.loop = loop_new();
    host.loop->wall_offset_ms = wall_offset_ms;
    host.loop->on_stop = timer_new(host.loop, on_stopped, NULL);
    host.node = node_new(host.loop, load_config(), &error);
    if (host.node != NULL)
        return;

    /* The disk has failed, or the file leaves out a slot that has a receipt in doubt. */
    REQUIRE(!hazard_is_calm(), PROMISE_PROGRESS, "kvit does not start: %s", error.text);
    TRACE("host: kvit does not start: %s", error.text);
    tally("effect", "start_refused");
    edit_config(false);
    bury();
}

static void reload(void *context)
{
    struct error error;

    (void)context;
    if (host.node == NULL)
        return;

    bool is_applied = node_reload(host.node, load_config(), &error);
    TRACE("host: reload: %s", is_applied ? "applied" : error.text);
    tally("effect", is_applied ? "reload_applied" : "reload_refused");
}

static void light_fuse(int64_t length, bool cuts_power)
{
    host.fuse = length;
    host.cuts_power = cuts_power;
}

void host_kill(void)
{
    light_fuse(world_span(FUSE_MAX), false);
}

void host_cut_power(void)
{
    light_fuse(world_span(FUSE_MAX), true);
}

void host_note_failed_flush(void)
{
    if (world_one_in(8))
        light_fuse(1, world_one_in(2));
}

void host_may_die(const char *effect)
{
    if (host.fuse == 0 || --host.fuse > 0)
        return;
    TRACE("host: %s", host.cuts_power ? "the power is lost" : "kvit is killed");
    if (effect != NULL)
        tally("effect", effect);
    bury();
    if (host.cuts_power)
        disk_lose_power();
    else if (world_one_in(4))
        host_cut_power(); /* while what the killed process left is still in the cache */
    clock_abandon_step();
}

static void terminate(void *context)
{
    (void)context;
    node_stop(host.node);
}

void host_terminate(void)
{
    if (host.node != NULL)
        timer_start(timer_new(host.loop, terminate, NULL), 0);
}

void host_reload(void)
{
    /* Slots that leave a held pool unread are as good as written off, with no record of it. */
    edit_config(!book.is_held && !world_one_in(3));
    timer_start(host.reload_timer, 0);
}

void host_freeze(void)
{
    host.loop->frozen_until_ms = clock_now_ms() + plan_trouble_ms();
}

void host_set_clock(void)
{
    book.has_clock_jumped = true;
    host.loop->wall_offset_ms = world_span(48 * HOUR_MS) * world_between(-1, 1);
}

void host_calm(void)
{
    host.fuse = 0;
    host.loop->wall_offset_ms = 0;
    edit_config(false);
    timer_start(host.reload_timer, 0);
}

void host_shut_down(void)
{
    bury();
    timer_stop(host.start_timer);
}

void host_start(void)
{
    edit_config(false);
    start(NULL);
}

bool host_is_up(void)
{
    return host.node != NULL;
}

void host_reboot(void)
{
    host_shut_down();
    disk_lose_power();
    start(NULL);
}

struct loop *host_loop(void)
{
    return host.loop;
}

void host_begin(void)
{
    host.start_timer = timer_new(&host.supervisor, start, NULL);
    host.reload_timer = timer_new(&host.supervisor, reload, NULL);
    edit_config(false);
    timer_start(host.start_timer, 0);
}
