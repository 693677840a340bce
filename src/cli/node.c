#include "cli/node.h"

#include <stdlib.h>

#include "admin/backup.h"
#include "admin/metrics.h"
#include "admin/totaller.h"
#include "api/session.h"
#include "base/log.h"
#include "base/memory.h"
#include "cli/config_digest.h"
#include "cli/routes.h"
#include "console/console.h"
#include "delivery/delivery.h"
#include "delivery/feed.h"
#include "gateway/gateway.h"
#include "intake/intake.h"
#include "intake/sources.h"
#include "store/db.h"

enum { LAST_REPLIES_MS = 50 }; /* for the last answers to leave before the loop ends */

struct node {
    struct config *config;
    struct services services;
    struct gateway *gateway;
    struct totaller *totaller;
    struct http_server *server;
    struct watch *store_watch;
    struct timer *end_timer;
    bool is_stopping;
};

static void on_request(void *context, struct http_request *request)
{
    router_handle(routes, &((struct node *)context)->services, request);
}

static void on_store_ready(void *store)
{
    store_deliver(store);
}

static void on_notice(void *context, const struct notice *notice)
{
    struct node *node = context;

    gateway_notice(node->gateway, notice);
    totaller_notice(node->totaller, notice);
    intake_notice(node->services.intake, notice);
    feed_notice(node->services.feed, notice);
    delivery_notice(node->services.delivery, notice);
    sources_notice(node->services.sources, notice);
    console_notice(node->services.console, notice);
}

static void expose(void *context, struct exposition *out)
{
    const struct node *node = context;

    gateway_expose(node->gateway, out);
    sources_expose(node->services.sources, out);
}

/* It leaves the store drained, so that nothing still points into the configuration before. */
static bool apply(struct node *node, const struct config *config, struct error *error)
{
    const struct directory *directory = &config->directory;

    if (!delivery_check(node->services.loop, config->subscriptions, config->subscription_count,
                        error))
        return false;
    feed_release(node->services.feed);

    struct enrolled_pool *pools = memory_new(directory->pool_count, sizeof *pools);
    struct buffer settings = {0};

    for (size_t i = 0; i < directory->pool_count; i++)
        pools[i] = (struct enrolled_pool){directory->pools[i].name, directory->pools[i].seller.inn};
    config_digest_write(&settings, config);
    bool is_applied =
        gateway_configure(node->gateway, &config->fleet,
                          &(struct enrolment){.pools = pools,
                                              .pool_count = directory->pool_count,
                                              .keeps_all = config->fleet.policy.retention_ms == 0,
                                              .node = config->node,
                                              .settings = buffer_text(&settings)},
                          error);
    buffer_clear(&settings);
    free(pools);
    if (is_applied) {
        delivery_configure(node->services.delivery, config->subscriptions,
                           config->subscription_count);
        gate_configure(node->services.gate, directory);
        sources_configure(node->services.sources, config->sources, config->source_count);
        node->services.node = config->node;
        node->services.policy = &config->fleet.policy;
    }
    return is_applied;
}

static bool start(struct node *node, struct error *error)
{
    struct services *services = &node->services;
    const struct config *config = node->config;

    services->store = store_open(&(struct store_options){config->store, config->lease_ms,
                                                         config->has_synchronous_replication},
                                 on_notice, node, error);
    if (services->store == NULL)
        return false;
    services->feed = feed_new(services->loop, services->store);
    services->delivery = delivery_new(services->loop, services->store);
    services->gate = gate_new();
    services->sessions = sessions_new(store_secret(services->store, "console", bytes_of_text("")));
    services->console = console_new(services);
    services->backups = backups_new(services->loop, config->store);
    services->intake = intake_new(services->loop, services->store);
    services->sources = sources_new(services);
    services->metrics = metrics_new(services, expose, node);
    node->totaller = totaller_new(services->loop, services->store);
    node->gateway = gateway_new(services->loop, services->store,
                                store_is_shared(services->store) ? config->lease_ms : 0);
    node->store_watch = watch_readable(services->loop, store_descriptor(services->store),
                                       on_store_ready, services->store);
    node->server =
        http_server_new(services->loop,
                        &(struct http_server_options){.listen = config->listen,
                                                      .tls_certificate = config->tls_certificate,
                                                      .tls_key = config->tls_key,
                                                      .limits = config->limits,
                                                      .handle = on_request,
                                                      .context = node},
                        error);
    return node->server != NULL && apply(node, config, error);
}

static void end_loop(void *loop)
{
    loop_stop(loop);
}

struct node *node_new(struct loop *loop, struct config *config, struct error *error)
{
    struct node *node = memory_new(1, sizeof *node);

    node->config = config;
    node->services.loop = loop;
    node->end_timer = timer_new(loop, end_loop, loop);
    if (start(node, error))
        return node;
    node_free(node);
    return NULL;
}

void node_free(struct node *node)
{
    if (node == NULL)
        return;
    if (node->services.store != NULL) {
        sources_stop(node->services.sources);
        gateway_halt(node->gateway);
        intake_close(node->services.intake);
        feed_close(node->services.feed);
        delivery_close(node->services.delivery);
        store_drain(node->services.store);
        watch_free(node->store_watch);
    }
    http_server_free(node->server);
    metrics_free(node->services.metrics);
    gateway_free(node->gateway);
    totaller_free(node->totaller);
    sources_free(node->services.sources);
    intake_free(node->services.intake);
    backups_free(node->services.backups);
    delivery_free(node->services.delivery);
    feed_free(node->services.feed);
    console_free(node->services.console);
    sessions_free(node->services.sessions);
    gate_free(node->services.gate);
    store_close(node->services.store);
    timer_free(node->end_timer);
    config_free(node->config);
    free(node);
}

int node_port(const struct node *node)
{
    return http_server_port(node->server);
}

const struct services *node_services(const struct node *node)
{
    return &node->services;
}

/* The first setting that differs and cannot change in a running server, or NULL. */
static const char *fixed_setting_changed(const struct config *old, const struct config *new)
{
    if (!text_equal(old->listen, new->listen))
        return "listen";
    if (!text_equal(old->store, new->store))
        return "store";
    if (!text_equal(old->node, new->node) && db_is_url(old->store))
        return "node";
    if (old->lease_ms != new->lease_ms ||
        old->has_synchronous_replication != new->has_synchronous_replication)
        return "lease_ms or synchronous_replication";
    if (!text_equal(old->tls_certificate, new->tls_certificate) ||
        !text_equal(old->tls_key, new->tls_key))
        return "tls_certificate or tls_key";
    if (memcmp(&old->limits, &new->limits, sizeof old->limits) != 0)
        return "a limit of the listener";
    return NULL;
}

bool node_reload(struct node *node, struct config *config, struct error *error)
{
    const char *fixed = fixed_setting_changed(node->config, config);
    bool is_applied = fixed == NULL ? apply(node, config, error)
                                    : FAIL(error, "%s can only be changed by a restart", fixed);

    config_free(is_applied ? node->config : config);
    if (is_applied)
        node->config = config;
    return is_applied;
}

static void on_gateway_stopped(void *context)
{
    struct node *node = context;

    intake_close(node->services.intake);
    feed_close(node->services.feed);
    delivery_stop(node->services.delivery);
    store_drain(node->services.store);
    timer_start(node->end_timer, LAST_REPLIES_MS);
}

void node_stop(struct node *node)
{
    if (node->is_stopping)
        return;
    node->is_stopping = true;
    log_info("stopping once the open attempts have ended");
    sources_stop(node->services.sources);
    gateway_stop(node->gateway, on_gateway_stopped, node);
}
