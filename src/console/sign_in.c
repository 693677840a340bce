/* A session's beginning and its end. The router has already judged the token or the cookie. */
#include <stdlib.h>

#include "api/exchange.h"
#include "api/session.h"
#include "base/json_write.h"
#include "base/log.h"
#include "base/memory.h"
#include "console/private.h"

static void put_session(struct buffer *out, const struct gate *gate, const struct session *session)
{
    const struct caller *callers;
    size_t count = gate_callers(gate, &callers);

    json_put_text(out, "operator", session->caller->account->name);
    json_put_boolean(out, "read_only", session->caller->account->is_read_only);
    json_put_text(out, "proof", session->proof);
    json_open_array(out, "owners");
    for (size_t i = 0; i < count; i++)
        if (callers[i].account->is_operator && !callers[i].account->is_read_only)
            json_put_text(out, NULL, callers[i].account->name);
    json_close_array(out);
}

/* `session` is NULL for none. */
static void reply(const struct services *services, struct http_request *request,
                  const struct session *session)
{
    struct buffer body = {0};

    json_open_object(&body, NULL);
    json_put_boolean(&body, "demo", services->console->playground != NULL);
    if (session != NULL)
        put_session(&body, services->gate, session);
    json_close_object(&body);
    http_add_header(request, "Cache-Control", "no-store");
    exchange_reply(request, 200, &body);
}

static bool find_session(const struct call *call, struct session *session)
{
    const struct services *services = call->services;

    return session_find(services->sessions, services->gate, call->request,
                        loop_wall_ms(services->loop), session);
}

void sign_in_show(const struct call *call)
{
    struct session session;

    reply(call->services, call->request, find_session(call, &session) ? &session : NULL);
}

void sign_in(const struct call *call)
{
    const struct services *services = call->services;

    if (call->is_by_session) {
        problem_say(call->request, PROBLEM_UNAUTHORIZED, "Only a token opens a session.");
        return;
    }

    struct session session = session_open(services->sessions, call->request, call->caller,
                                          call->token, loop_wall_ms(services->loop));
    log_write(LEVEL_INFO, ABOUT(.operator_name = call->caller->account->name),
              "operator %s signed in from %s", call->caller->account->name,
              http_peer(call->request));
    reply(services, call->request, &session);
}

struct leaving {
    struct sign_out_job job;
    struct http_request *request;
    const struct services *services;
};

/* Without the store the session goes on, since this node alone could not end it. */
static void on_signed_out(struct job *job)
{
    struct leaving *leaving = CONTAINER_OF(job, struct leaving, job.job);

    if (job->succeeded) {
        sessions_revoke(leaving->services->sessions, leaving->job.session);
        session_drop_cookie(leaving->services->sessions, leaving->request);
        reply(leaving->services, leaving->request, NULL);
    } else {
        problem_store_failed(leaving->request);
    }
    free(leaving);
}

void sign_out(const struct call *call)
{
    struct session session;

    if (!find_session(call, &session)) {
        reply(call->services, call->request, NULL);
        return;
    }

    struct leaving *leaving = memory_new(1, sizeof *leaving);
    *leaving = (struct leaving){
        {{loop_wall_ms(call->services->loop), on_signed_out}, session.id, session.expires_ms},
        call->request,
        call->services};
    store_sign_out(call->services->store, &leaving->job);
}

static void on_sign_outs_read(struct job *job)
{
    struct console *console = CONTAINER_OF(job, struct console, sign_outs.job);
    struct sign_outs_query *query = &console->sign_outs;

    console->is_reading_sign_outs = false;
    if (!job->succeeded) {
        timer_start(console->sign_outs_timer, SECOND_MS);
        return;
    }
    for (size_t i = 0; i < query->count; i++)
        sessions_revoke(console->services->sessions, query->sessions[i]);
    query->after = query->last;
    if (console->are_sign_outs_stale)
        timer_start(console->sign_outs_timer, 0);
}

void sign_outs_read(void *context)
{
    struct console *console = context;

    console->are_sign_outs_stale = console->is_reading_sign_outs;
    if (console->is_reading_sign_outs)
        return;
    console->is_reading_sign_outs = true;
    console->sign_outs.job = (struct job){.done = on_sign_outs_read};
    store_list_sign_outs(console->services->store, &console->sign_outs);
}
