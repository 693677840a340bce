#include "emulator/atol/service.h"

#include <stdlib.h>

#include "base/arena.h"
#include "base/crypto.h"
#include "base/log.h"
#include "base/memory.h"
#include "emulator/atol/routes.h"
#include "emulator/control.h"
#include "net/http_server.h"

enum {
    JOBS_BYTES = 64 << 20, /* for finished jobs, shared evenly by the slots */
    BODY_BYTES = 1 << 20,
    HEAD_BYTES = 16 << 10,
    CONNECTIONS_PER_SLOT = 4,
    CONNECTIONS_SPARE = 1024,
    LISTEN_AGAIN_MS = 100,
};

/* A request that gets no answer, kept until its client gives up. */
struct ignored {
    LIST_ENTRY(ignored) link;
    struct http_request *request;
};

/* A request that is still on its way. */
struct straggler {
    LIST_ENTRY(straggler) link;
    struct arena arena;
    struct service *service;
    struct timer *timer;
    struct routes_call call;
};

struct service {
    struct rack *rack;
    struct http_server *server;  /* NULL while it refuses connections */
    struct buffer authorization; /* the header that is expected, or empty */
    struct spool *spools;
    struct task_desk desk;
    struct buffer reply;
    enum darkness darkness;
    struct timer *dusk, *dawn;
    LIST_HEAD(, ignored) ignored;
    LIST_HEAD(, straggler) stragglers;
};

static void drop_ignored(void *context)
{
    struct ignored *ignored = context;

    LIST_REMOVE(ignored, link);
    http_hang_up(ignored->request);
    free(ignored);
}

static void leave_unanswered(struct service *service, struct http_request *request, bool is_silent)
{
    if (!is_silent) {
        http_hang_up(request);
        return;
    }

    struct ignored *ignored = memory_new(1, sizeof *ignored);
    ignored->request = request;
    LIST_INSERT_HEAD(&service->ignored, ignored, link);
    http_on_leave(request, drop_ignored, ignored);
}

static int answer(struct service *service, const struct routes_call *call)
{
    service->reply.size = 0;
    return routes_answer(service->rack, call, &service->reply);
}

static void drop_straggler(struct straggler *straggler)
{
    LIST_REMOVE(straggler, link);
    timer_free(straggler->timer);
    arena_clear(&straggler->arena);
    free(straggler);
}

static void on_arrival(void *context)
{
    struct straggler *straggler = context;

    (void)answer(straggler->service, &straggler->call);
    drop_straggler(straggler);
}

static void deliver_late(struct service *service, const struct routes_call *call)
{
    struct straggler *straggler = memory_new(1, sizeof *straggler);
    struct arena *arena = &straggler->arena;

    straggler->service = service;
    straggler->call = (struct routes_call){arena_copy_text(arena, call->method),
                                           arena_copy_text(arena, call->path), call->spool,
                                           arena_copy(arena, call->body)};
    straggler->timer = timer_new(service->rack->shared.loop, on_arrival, straggler);
    timer_start(straggler->timer, call->spool->till->settings.late_ms);
    LIST_INSERT_HEAD(&service->stragglers, straggler, link);
}

static enum fault_kind draw_fault(const struct routes_call *call)
{
    struct faults *faults = &call->spool->till->faults;
    bool is_armed = false;

    for (enum fault_kind kind = FAULT_REQUEST_LOST; kind <= FAULT_REPLY_SILENT; kind++)
        is_armed |= faults->of[kind].armed > 0;
    return faults_strike_one(faults, FAULT_REQUEST_LOST, FAULT_REPLY_SILENT,
                             is_armed && routes_has_receipt(call));
}

static void reply(struct service *service, struct http_request *request, int status)
{
    http_reply(request, status, "application/json; charset=utf-8", buffer_bytes(&service->reply));
}

static void serve(struct service *service, struct http_request *request)
{
    const char *device = http_query_value(request, "deviceID");
    struct till *till = rack_find(service->rack, device == NULL ? "1" : device);
    struct routes_call call = {http_method(request), http_path(request),
                               till == NULL ? NULL : &service->spools[till->slot - 1],
                               http_body(request)};
    enum fault_kind fault = till == NULL ? FAULT_NONE : draw_fault(&call);

    if (till != NULL)
        till->counters.requests++;
    if (fault == FAULT_NONE) {
        reply(service, request, answer(service, &call));
        return;
    }
    if (fault == FAULT_REQUEST_LATE || fault == FAULT_REQUEST_LATE_SILENT)
        deliver_late(service, &call);
    else if (fault != FAULT_REQUEST_LOST)
        (void)answer(service, &call);
    leave_unanswered(service, request,
                     fault == FAULT_REQUEST_LATE_SILENT || fault == FAULT_REPLY_SILENT);
}

static bool is_authorized(const struct service *service, const struct http_request *request)
{
    if (service->authorization.size == 0 || routes_is_public(http_path(request)))
        return true;

    const char *header = http_header(request, "Authorization");
    return header != NULL && strlen(header) == service->authorization.size &&
           crypto_equal(header, service->authorization.data, service->authorization.size);
}

static void on_request(void *context, struct http_request *request)
{
    struct service *service = context;
    bool is_control = control_takes(request);

    if (service->darkness != DARKNESS_OFF && !is_control) {
        leave_unanswered(service, request, service->darkness == DARKNESS_SILENT);
    } else if (!is_authorized(service, request)) {
        service->reply.size = 0;
        http_add_header(request, "WWW-Authenticate", "Basic realm=\"kvit emulator\"");
        reply(service, request, routes_refuse(&service->reply, 401, "wrong user or password"));
    } else if (is_control) {
        control_answer(service->rack, request);
    } else {
        serve(service, request);
    }
}

static bool listen_on(struct service *service, const char *address, int64_t slots,
                      struct error *error)
{
    struct http_server_options options = {
        .listen = address,
        .limits = {BODY_BYTES, HEAD_BYTES,
                   (size_t)(CONNECTIONS_PER_SLOT * slots + CONNECTIONS_SPARE), MINUTE_MS, HOUR_MS},
        .handle = on_request,
        .context = service,
    };

    service->server = http_server_new(service->rack->shared.loop, &options, error);
    return service->server != NULL;
}

static void stop_listening(void *context)
{
    struct service *service = context;

    for (struct ignored *ignored = LIST_FIRST(&service->ignored), *next; ignored != NULL;
         ignored = next) {
        next = LIST_NEXT(ignored, link);
        drop_ignored(ignored);
    }
    http_server_free(service->server);
    service->server = NULL;
}

static void on_dawn(void *context)
{
    struct service *service = context;
    struct error error;

    timer_stop(service->dusk);
    service->darkness = DARKNESS_OFF;
    if (service->server == NULL &&
        !listen_on(service, service->rack->address, service->rack->count, &error)) {
        log_warning("%s", error.text);
        timer_start(service->dawn, LISTEN_AGAIN_MS);
    }
}

static void darken(void *front, enum darkness darkness, int64_t for_ms)
{
    struct service *service = front;

    service->darkness = darkness;
    timer_stop(service->dusk);
    timer_stop(service->dawn);
    if (darkness == DARKNESS_REFUSING)
        timer_start(service->dusk, 0); /* the server cannot be freed from its own handler */
    if (for_ms > 0)
        timer_start(service->dawn, for_ms);
}

static void resume(void *front, struct till *till)
{
    struct service *service = front;

    spool_run(&service->spools[till->slot - 1]);
}

static void stop(void *front)
{
    struct service *service = front;

    stop_listening(service);
    for (struct straggler *late = LIST_FIRST(&service->stragglers), *next; late != NULL;
         late = next) {
        next = LIST_NEXT(late, link);
        drop_straggler(late);
    }
    for (int i = 0; i < service->rack->count; i++)
        spool_clear(&service->spools[i]);
    free(service->spools);
    timer_free(service->dawn);
    timer_free(service->dusk);
    task_clear_desk(&service->desk);
    buffer_clear(&service->reply);
    buffer_clear(&service->authorization);
    free(service);
}

static void expect_user(struct service *service, const char *user, const char *password)
{
    struct buffer pair = {0};

    buffer_format(&pair, "%s:%s", user, password);
    buffer_add_text(&service->authorization, "Basic ");
    crypto_to_base64(&service->authorization, buffer_bytes(&pair));
    buffer_clear(&pair);
}

static bool start(struct rack *rack, const struct emulator_options *options, struct error *error)
{
    struct service *service = memory_new(1, sizeof *service);

    rack->front = service;
    service->rack = rack;
    service->dusk = timer_new(rack->shared.loop, stop_listening, service);
    service->dawn = timer_new(rack->shared.loop, on_dawn, service);
    if (options->user != NULL)
        expect_user(service, options->user, options->password);
    if (!listen_on(service, options->listen, options->slots, error))
        return false;
    rack_power_up(rack, options, http_server_port(service->server));
    service->spools = memory_new((size_t)rack->count, sizeof *service->spools);
    for (int i = 0; i < rack->count; i++)
        spool_init(&service->spools[i], &rack->tills[i], &service->desk,
                   JOBS_BYTES / (size_t)rack->count);
    return true;
}

const struct face service_face = {"atol", "http", start, stop, resume, darken};
