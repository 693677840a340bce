#include "emulator/atol/routes.h"

#include "base/json_write.h"

enum { CODE_BAD_REQUEST = 505 };

/* A call, with what follows the route's own path. */
struct visit {
    struct rack *rack;
    struct spool *spool;
    const char *rest;
    struct bytes body;
    struct buffer *out;
};

int routes_refuse(struct buffer *out, int status, const char *why)
{
    json_open_object(out, NULL);
    task_put_error(out, CODE_BAD_REQUEST, why);
    json_close_object(out);
    return status;
}

static void put_block(struct buffer *out, const struct spool *spool)
{
    bool is_blocked = spool->phase == SPOOL_BLOCKED;

    json_put_boolean(out, "isBlocked", is_blocked);
    json_put_text(out, "blockedUUID", is_blocked ? TAILQ_FIRST(&spool->queue)->uuid : "");
    json_put_text(out, "blockReason", is_blocked ? "connectionError" : "");
}

/* Returns what is wrong, or NULL. A task's own content is judged only when it runs. */
static const char *find_flaw(const struct json *request)
{
    const char *uuid = json_text(json_get(request, "uuid"));
    const struct json *tasks = json_get(request, "request");
    int fiscal_tasks = 0;

    for (struct json_member m = json_first(request); m.key != NULL; m = json_next(m))
        if (!text_equal(m.key, "uuid") && !text_equal(m.key, "request"))
            return "a job has only the keys uuid and request";
    if (uuid == NULL || uuid[0] == '\0' || strlen(uuid) > SPOOL_UUID_MAX)
        return "uuid must be a string of 1 to 36 bytes";
    if (json_count(tasks) == 0 || json_count(tasks) > ROUTES_TASKS_MAX)
        return "request must be an array of 1 to 1000 tasks";
    for (size_t i = 0; i < json_count(tasks); i++) {
        if (json_kind(json_at(tasks, i)) != JSON_OBJECT)
            return "a task must be an object";
        fiscal_tasks += task_is_fiscal(json_at(tasks, i));
    }
    return fiscal_tasks > 1 ? "a job may hold only one fiscal task" : NULL;
}

static int admit(const struct visit *visit, const struct json *request)
{
    const char *flaw = find_flaw(request);

    if (flaw != NULL)
        return routes_refuse(visit->out, 400, flaw);
    if (visit->spool->till->settings.disconnected)
        return routes_refuse(visit->out, 409, "the register is not connected");
    if (spool_find(visit->spool, json_text(json_get(request, "uuid"))) != NULL)
        return routes_refuse(visit->out, 409, "a job with this uuid exists");
    if (visit->spool->queued == SPOOL_WAITING_MAX)
        return routes_refuse(visit->out, 503, "the queue is full");
    return 201;
}

static int post_job(const struct visit *visit)
{
    struct json *request;
    struct error error;

    if (!json_parse(visit->body, &request, &error))
        return routes_refuse(visit->out, 400, error.text);

    int status = admit(visit, request);
    if (status == 201) {
        json_open_object(visit->out, NULL);
        json_put_integer(visit->out, "number", visit->spool->queued + 1);
        json_put_text(visit->out, "uuid", json_text(json_get(request, "uuid")));
        put_block(visit->out, visit->spool);
        json_close_object(visit->out);
        spool_add(visit->spool, request);
    }
    json_free(request);
    return status;
}

static int get_job(const struct visit *visit)
{
    const struct spool_job *job = spool_find(visit->spool, visit->rest);

    visit->spool->till->counters.polls++;
    if (job == NULL)
        return routes_refuse(visit->out, 404, "there is no job with this uuid");
    json_open_object(visit->out, NULL);
    json_open_array(visit->out, "results");
    for (size_t i = 0; i < job->count; i++)
        task_put(visit->out, &job->tasks[i], visit->spool->till);
    json_close_array(visit->out);
    json_close_object(visit->out);
    return 200;
}

static int delete_job(const struct visit *visit)
{
    struct spool_job *job = spool_find(visit->spool, visit->rest);

    if (job == NULL)
        return routes_refuse(visit->out, 404, "there is no job with this uuid");
    if (!spool_cancel(visit->spool, job))
        return routes_refuse(visit->out, 409, "the job is no longer waiting");
    buffer_add_text(visit->out, "{}");
    return 200;
}

static int get_queue(const struct visit *visit)
{
    json_open_object(visit->out, NULL);
    json_put_integer(visit->out, "number", visit->spool->queued);
    json_put_integer(visit->out, "ready", visit->spool->ready);
    json_put_integer(visit->out, "canceled", visit->spool->canceled);
    put_block(visit->out, visit->spool);
    json_close_object(visit->out);
    return 200;
}

/* It jumps the queue, so it sees nothing of the jobs that are still to finish. */
static int post_operation(const struct visit *visit)
{
    if (!till_is_reachable(visit->spool->till))
        return routes_refuse(visit->out, 409, "the register is not connected");
    if (!task_query(visit->out, visit->spool->till, visit->rest))
        return routes_refuse(visit->out, 404, "there is no such operation");
    return 200;
}

static int get_devices(const struct visit *visit)
{
    json_open_array(visit->out, NULL);
    for (int i = 0; i < visit->rack->count; i++) {
        const struct till *till = &visit->rack->tills[i];

        json_open_object(visit->out, NULL);
        json_put_text(visit->out, "id", decimal_format(till->slot, 0).text);
        json_put_boolean(visit->out, "isActive", !till->settings.disconnected);
        json_put_boolean(visit->out, "isDefault", i == 0);
        json_put_boolean(visit->out, "isLock", false);
        json_put_boolean(visit->out, "hasLicense", true);
        json_close_object(visit->out);
    }
    json_close_array(visit->out);
    return 200;
}

static int post_activation(const struct visit *visit)
{
    visit->spool->till->settings.disconnected = false;
    spool_run(visit->spool);
    buffer_add_text(visit->out, "{}");
    return 200;
}

static int get_server_info(const struct visit *visit)
{
    json_open_object(visit->out, NULL);
    json_put_text(visit->out, "serverVersion", "kvit emulator " KVIT_VERSION);
    json_put_text(visit->out, "driverVersion", "kvit emulator " KVIT_VERSION);
    json_put_text(visit->out, "os", "linux");
    json_put_text(visit->out, "currentDateTime",
                  calendar_format_local(till_clock(visit->rack->tills)).text);
    json_close_object(visit->out);
    return 200;
}

/* A path that ends in a slash takes whatever follows. */
static const struct route {
    const char *method, *path;
    int (*answer)(const struct visit *visit);
} routes[] = {
    {"POST", "/api/v2/requests", post_job},
    {"GET", "/api/v2/requests/", get_job},
    {"DELETE", "/api/v2/requests/", delete_job},
    {"GET", "/api/v2/getRequestsQueueStatus", get_queue},
    {"POST", "/api/v2/operations/", post_operation},
    {"GET", "/api/v2/devices", get_devices},
    {"POST", "/api/v2/activateDevice", post_activation},
    {"GET", "/api/v2/serverInfo", get_server_info},
};

static bool matches(const struct route *route, const char *path)
{
    size_t size = strlen(route->path);

    return strncmp(path, route->path, size) == 0 && (path[size] == '\0' || path[size - 1] == '/');
}

bool routes_is_public(const char *path)
{
    return text_equal(path, "/api/v2/serverInfo");
}

bool routes_has_receipt(const struct routes_call *call)
{
    struct json *request;
    struct error error;

    if (!text_equal(call->method, "POST") || !json_parse(call->body, &request, &error))
        return false;

    bool has_receipt = task_has_receipt(json_get(request, "request"));
    json_free(request);
    return has_receipt;
}

int routes_answer(struct rack *rack, const struct routes_call *call, struct buffer *out)
{
    bool is_known = false;

    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        if (!matches(route, call->path))
            continue;
        is_known = true;
        if (!text_equal(call->method, route->method))
            continue;
        if (call->spool == NULL)
            return routes_refuse(out, 404, "there is no register with this deviceID");
        return route->answer(
            &(struct visit){rack, call->spool, call->path + strlen(route->path), call->body, out});
    }
    return is_known ? routes_refuse(out, 405, "the path does not take this method")
                    : routes_refuse(out, 404, "there is no such path");
}
