#include <stdlib.h>

#include "api/exchange.h"
#include "base/json_write.h"
#include "base/memory.h"
#include "console/private.h"
#include "store/samples.h"

/* Samples follow events, so an idle server writes nothing. Each is taken as its step ends. */
static void schedule_sample(struct console *console)
{
    enum { EARLY_MS = 100 };
    int64_t now_ms = loop_wall_ms(console->services->loop) + EARLY_MS;

    timer_start(console->sample_timer, SAMPLE_PAUSE_MS - now_ms % SAMPLE_PAUSE_MS);
}

static void on_sampled(struct job *job)
{
    struct console *console = CONTAINER_OF(job, struct console, sample);

    console->is_sampling = false;
    if (console->is_sample_due)
        schedule_sample(console);
}

static void take_sample(void *context)
{
    struct console *console = context;

    console->is_sample_due = false;
    console->is_sampling = true;
    console->sample = (struct job){loop_wall_ms(console->services->loop), on_sampled};
    store_take_sample(console->services->store, &console->sample);
}

void console_notice(struct console *console, const struct notice *notice)
{
    if (notice->kind == NOTICE_SIGN_OUT)
        sign_outs_read(console);
    if (notice->kind != NOTICE_EVENTS || console->is_sample_due)
        return;
    console->is_sample_due = true;
    if (!console->is_sampling)
        schedule_sample(console);
}

struct console *console_new(const struct services *services)
{
    struct console *console = memory_new(1, sizeof *console);

    console->services = services;
    console->sample_timer = timer_new(services->loop, take_sample, console);
    console->sign_outs_timer = timer_new(services->loop, sign_outs_read, console);
    sign_outs_read(console);
    return console;
}

void console_free(struct console *console)
{
    if (console == NULL)
        return;
    timer_free(console->sign_outs_timer);
    timer_free(console->sample_timer);
    free(console);
}

void console_set_playground(struct console *console, const struct playground *playground)
{
    console->playground = playground;
}

/* With an argument, it first plays that mishap. */
static void serve_playground(const struct call *call)
{
    const struct playground *playground = call->services->console->playground;
    const char *mishap = call->arguments[0];
    struct buffer body = {0};

    if (playground == NULL) {
        problem_say(call->request, PROBLEM_NOT_FOUND, "Only kvit demo has this path.");
    } else if (mishap[0] != '\0' && !playground->play(playground->context, mishap)) {
        problem_say(call->request, PROBLEM_NOT_FOUND, "The demo has no such mishap.");
    } else {
        json_open_object(&body, NULL);
        playground->write(playground->context, &body);
        json_close_object(&body);
        exchange_reply(call->request, 200, &body);
    }
}

static const struct route routes[] = {
    {"GET", "/console/api/session", ACCESS_OPEN, "", sign_in_show},
    {"POST", "/console/api/session", ACCESS_ANY_OPERATOR, "", sign_in},
    {"DELETE", "/console/api/session", ACCESS_ANY_OPERATOR, "", sign_out},
    {"GET", "/console/api/attention", ACCESS_OPERATOR, "receipts", view_attention},
    {"GET", "/console/api/series", ACCESS_OPERATOR, "span", view_series},
    {"GET", "/console/api/map", ACCESS_OPERATOR, "", view_map},
    {"GET", "/console/api/slot", ACCESS_OPERATOR, "name", view_slot},
    {"GET", "/console/api/drives/{fn_number}", ACCESS_OPERATOR, "highest", view_drive},
    {"GET", "/console/api/receipts/{id}", ACCESS_OPERATOR, "", view_receipt},
    {"GET", "/console/api/demo", ACCESS_OPERATOR, "", serve_playground},
    {"POST", "/console/api/demo/{mishap}", ACCESS_OPERATOR, "", serve_playground},
    {"GET", "*", ACCESS_OPEN, NULL, assets_serve},
    {0},
};

void console_serve(const struct call *call)
{
    router_handle(routes, call->services, call->request);
}
