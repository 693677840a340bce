/*
 * ATOL Online's callbacks: a receipt's report, sent to the address that it came with.
 *
 * Callers choose the hosts, so each has its own connections, line and pace. The lines share the
 * relay's window, so what a host does not take soon goes back to the disk.
 */
#include <stdlib.h>

#include "base/calendar.h"
#include "base/map.h"
#include "base/memory.h"
#include "delivery/poster.h"
#include "wire/atol_report.h"
#include "wire/callback.h"

enum {
    HOSTS_MAX = 256,
    LINE_WAIT_MAX_MS = 2 * SECOND_MS,
    LONG_LINE = 512, /* shipments: it may be longer only while the host keeps answering */
    LONG_LINE_SILENCE_MS = 250,
    HOST_IDLE_MS = 2 * PACE_REST_MAX_MS,
};

struct host {
    struct callbacks *callbacks;
    char *origin;
    struct poster *poster;
    struct pace pace;
    struct error failure; /* the latest */
    int64_t flying, waiting;
    int64_t moved_ms; /* when it was last sent something */
    TAILQ_HEAD(, shipment) line;
    struct timer *timer;
    TAILQ_ENTRY(host) in_all;
};

struct callbacks {
    struct sink sink;
    struct loop *loop;
    const struct subscription *subscription;
    struct map by_origin;
    TAILQ_HEAD(, host) hosts; /* the one used last is last */
    size_t host_count;
};

/* The key is the origin, a space and the target. It is empty for an address that is none. */
static void pack(struct sink *sink, const struct event_record *event, struct uuid id,
                 struct buffer *body, struct buffer *key)
{
    const struct callbacks *callbacks = CONTAINER_OF(sink, struct callbacks, sink);
    struct arena arena = {0};
    struct callback callback;

    atol_report_write(body, event->receipt, callbacks->subscription->node, id);
    if (callback_parse(&arena, event->receipt->callback_url, &callback))
        buffer_format(key, "%s %s", callback.origin, callback.target);
    arena_clear(&arena);
}

static void host_free(struct host *host)
{
    struct callbacks *callbacks = host->callbacks;

    TAILQ_REMOVE(&callbacks->hosts, host, in_all);
    map_remove(&callbacks->by_origin, host->origin);
    callbacks->host_count--;
    timer_free(host->timer);
    poster_free(host->poster);
    free(host->origin);
    free(host);
}

static void post(struct host *host, struct shipment *shipment)
{
    static const struct http_header headers[] = {{"User-Agent", "kvit/" KVIT_VERSION}, {0}};
    const struct packed_event *message = shipment->messages[0];

    host->flying++;
    host->moved_ms = loop_now_ms(host->callbacks->loop);
    poster_post(host->poster,
                &(struct http_call){"POST", strchr(message->key, ' ') + 1, message->body,
                                    host->callbacks->subscription->policy.timeout_ms,
                                    "application/json; charset=utf-8", headers},
                shipment);
}

/* Those that find their host down lose an attempt, or a dead host's events would never run out. */
static void turn_away(const struct host *host, struct shipment *shipment, int64_t rest_ms)
{
    bool is_down = rest_ms > 0 && pace_is_down(&host->pace);

    shipment->land(shipment, &(struct landing){is_down ? RECEPTION_FAILED : RECEPTION_DEFERRED,
                                               host->failure.text, greater(rest_ms, 0)});
}

/* When the first in line has waited enough. */
static int64_t patience_ends_ms(const struct host *host)
{
    int64_t end_ms = TAILQ_FIRST(&host->line)->lined_up_ms + LINE_WAIT_MAX_MS;

    return host->waiting > LONG_LINE ? lesser(end_ms, host->moved_ms + LONG_LINE_SILENCE_MS)
                                     : end_ms;
}

static void dispatch(struct host *host)
{
    int64_t now_ms = loop_now_ms(host->callbacks->loop);
    int64_t rest_ms = host->pace.rest_until_ms - now_ms;
    struct shipment *first;

    while ((first = TAILQ_FIRST(&host->line)) != NULL) {
        bool goes = rest_ms <= 0 && host->flying < host->pace.width;

        if (!goes && rest_ms <= 0 && now_ms < patience_ends_ms(host))
            break;
        TAILQ_REMOVE(&host->line, first, in_line);
        host->waiting--;
        if (goes)
            post(host, first);
        else
            turn_away(host, first, rest_ms);
    }
    timer_start(host->timer, first != NULL ? patience_ends_ms(host) - now_ms
                                           : greater(rest_ms, 0) + HOST_IDLE_MS);
}

static bool is_idle(const struct host *host)
{
    return host->flying == 0 && host->waiting == 0;
}

static void on_host_timer(void *host)
{
    if (is_idle(host))
        host_free(host);
    else
        dispatch(host);
}

static void on_posted(void *context, struct shipment *shipment, const struct landing *given)
{
    struct host *host = context;
    struct loop *loop = host->callbacks->loop;
    struct landing landing = *given;

    /* One host may serve many shops, and a path that is wrong says nothing of the others. */
    if (landing.reception == RECEPTION_DENIED)
        landing.reception = RECEPTION_REFUSED;
    pace_note(&host->pace, &landing, shipment->is_retry, loop_now_ms(loop),
              loop_random_below(loop, UINT32_MAX));
    if (landing.reception == RECEPTION_UNREACHED)
        landing.reception = RECEPTION_FAILED;
    if (landing.reception == RECEPTION_FAILED)
        TEXT_COPY(host->failure.text, landing.reason);
    host->flying--;
    shipment->land(shipment, &landing);
    dispatch(host);
}

static bool make_room(struct callbacks *callbacks)
{
    struct host *host = TAILQ_FIRST(&callbacks->hosts);

    if (callbacks->host_count < HOSTS_MAX)
        return true;
    while (host != NULL && !is_idle(host))
        host = TAILQ_NEXT(host, in_all);
    if (host == NULL)
        return false;
    host_free(host);
    return true;
}

/* NULL if too many hosts are busy. */
static struct host *find_host(struct callbacks *callbacks, const char *origin)
{
    const struct subscription *subscription = callbacks->subscription;
    struct host *host = map_get(&callbacks->by_origin, origin);

    if (host != NULL) {
        TAILQ_REMOVE(&callbacks->hosts, host, in_all);
    } else if (make_room(callbacks)) {
        struct http_client_options options = {origin, .ca_file = subscription->ca_file,
                                              .guard = &subscription->guard};

        host = memory_new(1, sizeof *host);
        host->callbacks = callbacks;
        host->origin = memory_copy_text(origin);
        host->poster = poster_new(callbacks->loop, &options, on_posted, host);
        host->pace = pace_new(subscription->policy.concurrency, subscription->policy.retry_max_ms);
        host->timer = timer_new(callbacks->loop, on_host_timer, host);
        TAILQ_INIT(&host->line);
        map_put(&callbacks->by_origin, host->origin, host);
        callbacks->host_count++;
    } else {
        return NULL;
    }
    TAILQ_INSERT_TAIL(&callbacks->hosts, host, in_all);
    return host;
}

static void send_shipment(struct sink *sink, struct shipment *shipment)
{
    struct callbacks *callbacks = CONTAINER_OF(sink, struct callbacks, sink);
    const char *key = shipment->messages[0]->key;

    if (key == NULL) {
        shipment->land(shipment, &(struct landing){RECEPTION_REFUSED, "the address is malformed"});
        return;
    }
    char *origin = memory_copy_text(key);
    origin[strcspn(origin, " ")] = '\0';
    struct host *host = find_host(callbacks, origin);
    free(origin);
    if (host == NULL) {
        shipment->land(shipment, &(struct landing){RECEPTION_DEFERRED, "too many hosts are busy"});
        return;
    }
    shipment->lined_up_ms = loop_now_ms(callbacks->loop);
    TAILQ_INSERT_TAIL(&host->line, shipment, in_line);
    host->waiting++;
    dispatch(host);
}

static void free_sink(struct sink *sink)
{
    struct callbacks *callbacks = CONTAINER_OF(sink, struct callbacks, sink);

    for (struct host *host = TAILQ_FIRST(&callbacks->hosts), *next; host != NULL; host = next) {
        next = TAILQ_NEXT(host, in_all);
        host_free(host);
    }
    free(callbacks);
}

struct sink *callback_sink_new(struct loop *loop, const struct subscription *subscription)
{
    struct callbacks *callbacks = memory_new(1, sizeof *callbacks);

    *callbacks = (struct callbacks){
        {pack, send_shipment, free_sink, .paces_itself = true}, loop, subscription};
    TAILQ_INIT(&callbacks->hosts);
    return &callbacks->sink;
}
