#include "admin/metrics.h"

#include <stdlib.h>

#include "admin/metrics_vitals.h"
#include "base/memory.h"

enum { PATIENCE_MS = 3000 }; /* well within the 10 s that Prometheus waits by default */

struct metrics {
    const struct services *services;
    metrics_writer *write_more;
    void *context;
    int64_t started_ms;

    struct exposition answer;
    struct buffer requests; /* struct http_request *, that wait for it */
    struct timer *timer;
    struct vitals_query query;
    bool is_asking; /* with no requests: they have been answered without it */
};

static void write_node(struct metrics *metrics, const struct caller *caller)
{
    const struct services *services = metrics->services;
    const struct writer_report *writer = store_report_writer(services->store);
    struct exposition *out = &metrics->answer;

    exposition_gauge(out, "kvit_node_info", "Node: its name and version.");
    exposition_put(out, 1, LABELS("node", services->node, "version", KVIT_VERSION));
    exposition_gauge(out, "kvit_start_time_seconds", "Node: when it started, in Unix time.");
    exposition_put(out, metrics->started_ms, NO_LABELS);
    exposition_gauge(out, "kvit_pool_hold_seconds", "Node: the pool's hold_ms.");
    for (size_t i = 0; i < caller->pool_count; i++)
        exposition_put(out, caller_pool(caller, caller->pool_names[i])->hold_ms,
                       LABELS("pool", caller->pool_names[i]));

    exposition_histogram(out, "kvit_commit_latency_seconds",
                         "Node: from the start of a write transaction until it is on disk.");
    exposition_put_histogram(out, &writer->latency, NO_LABELS);
    exposition_counter(out, "kvit_commit_failures_total",
                       "Node: write transactions that the store has failed.");
    exposition_put(out, writer->failures, NO_LABELS);
    exposition_gauge(out, "kvit_waiting_writes", "Node: writes that wait for a commit.");
    exposition_put(out, writer->waiting, NO_LABELS);
    metrics->write_more(metrics->context, out);
}

static void answer(struct metrics *metrics, bool has_vitals)
{
    struct exposition *out = &metrics->answer;
    struct http_request **requests = BUFFER_ITEMS(&metrics->requests, struct http_request *);

    exposition_gauge(out, "kvit_store_up",
                     "Node: 1 if the store answered this scrape. If not, the installation's "
                     "series are left out.");
    exposition_put(out, has_vitals, NO_LABELS);
    if (has_vitals)
        metrics_write_vitals(out, &metrics->query);
    for (size_t i = 0; i < BUFFER_COUNT(&metrics->requests, struct http_request *); i++)
        http_reply(requests[i], 200, EXPOSITION_TYPE, buffer_bytes(&out->text));
    buffer_clear(&metrics->requests);
    buffer_clear(&out->text);
    timer_stop(metrics->timer);
}

static void on_read(struct job *job)
{
    struct metrics *metrics = CONTAINER_OF(job, struct metrics, query.job);

    metrics->is_asking = false;
    if (metrics->requests.size > 0)
        answer(metrics, job->succeeded);
}

static void on_late(void *metrics)
{
    answer(metrics, false);
}

void metrics_serve(const struct call *call)
{
    const struct services *services = call->services;
    struct metrics *metrics = services->metrics;
    bool is_first = metrics->requests.size == 0;

    buffer_add(&metrics->requests, &call->request, sizeof(struct http_request *));
    if (!is_first)
        return;
    write_node(metrics, call->caller);
    if (metrics->is_asking) {
        answer(metrics, false);
        return;
    }
    metrics->is_asking = true;
    metrics->query =
        (struct vitals_query){{loop_wall_ms(services->loop), on_read}, *services->policy};
    store_read_vitals(services->store, &metrics->query);
    timer_start(metrics->timer, PATIENCE_MS);
}

struct metrics *metrics_new(const struct services *services, metrics_writer *write_more,
                            void *context)
{
    struct metrics *metrics = memory_new(1, sizeof *metrics);

    *metrics = (struct metrics){services, write_more, context, loop_wall_ms(services->loop),
                                .timer = timer_new(services->loop, on_late, metrics)};
    return metrics;
}

void metrics_free(struct metrics *metrics)
{
    if (metrics == NULL)
        return;
    CHECK(!metrics->is_asking);
    timer_free(metrics->timer);
    free(metrics);
}
