#include "intake/sources.h"

#include <stdlib.h>

#include "api/exchange.h"
#include "base/json_write.h"
#include "base/memory.h"
#include "intake/retrier.h"
#include "intake/source_metrics.h"

struct sources {
    const struct services *services;
    struct source **all; /* in the order of the configuration */
    size_t count;
    struct retrier *retrier;
    bool is_stopped;
};

static const char *find_account(void *context, const char *name)
{
    const struct sources *sources = context;

    for (size_t i = 0; i < sources->count; i++) {
        const struct source_settings *settings =
            sources->all[i] == NULL ? NULL : source_report(sources->all[i]).settings;

        if (settings != NULL && text_equal(settings->name, name))
            return settings->account;
    }
    return NULL;
}

struct sources *sources_new(const struct services *services)
{
    struct sources *sources = memory_new(1, sizeof *sources);

    sources->services = services;
    sources->retrier = retrier_new(services, find_account, sources);
    return sources;
}

/* Each is stopped before any is waited for, so that the waits overlap. */
static void end_all(struct sources *sources)
{
    for (size_t i = 0; i < sources->count; i++)
        if (sources->all[i] != NULL)
            source_stop(sources->all[i]);
    for (size_t i = 0; i < sources->count; i++)
        if (sources->all[i] != NULL)
            source_free(sources->all[i]);
    free(sources->all);
}

void sources_free(struct sources *sources)
{
    if (sources == NULL)
        return;
    end_all(sources);
    retrier_free(sources->retrier);
    free(sources);
}

/* Takes it out of the list, or returns NULL. */
static struct source *take_same(struct sources *sources, const struct source_settings *wanted)
{
    for (size_t i = 0; i < sources->count; i++) {
        struct source *source = sources->all[i];
        const struct source_settings *own = source == NULL ? NULL : source_report(source).settings;

        if (own != NULL && text_equal(own->name, wanted->name) &&
            text_equal(own->account, wanted->account) &&
            broker_equal(&own->broker, &wanted->broker)) {
            sources->all[i] = NULL;
            return source;
        }
    }
    return NULL;
}

void sources_configure(struct sources *sources, const struct source_settings *settings,
                       size_t count)
{
    if (sources->is_stopped)
        return;

    struct source **all = memory_new(count, sizeof(struct source *));
    for (size_t i = 0; i < count; i++)
        all[i] = take_same(sources, &settings[i]);

    /* The old go first, or the new would start at messages later than those that the old hold. */
    end_all(sources);
    for (size_t i = 0; i < count; i++)
        if (all[i] == NULL)
            all[i] = source_new(sources->services, &settings[i]);
    sources->all = all;
    sources->count = count;
}

void sources_stop(struct sources *sources)
{
    sources->is_stopped = true;
    retrier_stop(sources->retrier);
    for (size_t i = 0; i < sources->count; i++)
        source_stop(sources->all[i]);
}

void sources_notice(struct sources *sources, const struct notice *notice)
{
    if (notice->kind == NOTICE_RETRY)
        retrier_rouse(sources->retrier);
}

void sources_expose(const struct sources *sources, struct exposition *out)
{
    struct source_report *reports = memory_new(sources->count, sizeof *reports);

    for (size_t i = 0; i < sources->count; i++)
        reports[i] = source_report(sources->all[i]);
    source_metrics_write(out, reports, sources->count);
    free(reports);
}

static void write_source(struct buffer *out, const struct source_report *report)
{
    static const char *const states[] = {[BROKER_CONNECTING] = "connecting",
                                         [BROKER_UP] = "reading",
                                         [BROKER_STANDBY] = "standby",
                                         [BROKER_DOWN] = "down"};
    const struct source_settings *settings = report->settings;
    bool is_held = report->delay != NULL && report->status.state != BROKER_DOWN;

    json_open_object(out, NULL);
    json_put_text(out, "name", settings->name);
    json_put_text(out, "type", broker_kind_name(settings->broker.kind));
    json_put_text(out, "reads", settings->broker.target);
    json_put_text(out, "account", settings->account);
    json_put_text(out, "state", is_held ? "held" : states[report->status.state]);
    json_put_optional(out, "detail", is_held ? report->delay : report->status.failure.text);
    if (report->status.lag >= 0)
        json_put_integer(out, "lag", report->status.lag);
    json_put_integer(out, "accepted", report->accepted);
    json_put_integer(out, "repeats", report->repeats);
    json_put_integer(out, "rejected", report->rejected);
    json_close_object(out);
}

void sources_list(const struct call *call)
{
    const struct sources *sources = call->services->sources;
    struct buffer body = {0};
    int64_t after = 0;
    size_t limit = PAGE_MAX;

    if (!exchange_page(call->request, &after, &limit))
        return;

    size_t index = (size_t)after;
    exchange_open_list(&body);
    for (; index < sources->count && index - (size_t)after < limit; index++) {
        struct source_report report = source_report(sources->all[index]);

        write_source(&body, &report);
    }
    exchange_reply_page(call->request, &body, index < sources->count ? (int64_t)index : 0);
}
